import { expect, test } from 'vitest';
import { droppedPolls, POLL } from '../../src/rules/replay/polls.ts';

const [EMPTY, SILENT_SCRIPT, SCRIPT_RUNS, NEWS, TIMED_OUT, TIMED_OUT_UNSETTABLY] = [114, 47, 62, 400, 46, 30];
const polls = (poll, seconds, ...replies) => replies.map((reply) => ({ poll, seconds, reply }));
const WORK = { poll: POLL.none, seconds: 1, reply: NEWS };

function dropped(steps, fixes) {
  const all = [...steps, WORK];
  const columns = {
    time: all.map((_, at) => all.slice(0, at).reduce((ms, { seconds }) => ms + seconds * 1000, 0)),
    poll: all.map(({ poll }) => poll),
    toolOutputBytes: all.map((_, at) => all[at - 1]?.reply ?? 0),
  };
  return [...droppedPolls(columns, Uint32Array.from(all.keys()), fixes)];
}

test.each([
  ['the growing holds cover ever more polls', polls(POLL.command, 5, ...Array(8).fill(EMPTY)), [1, 3, 4, 6]],
  ['a poll longer than the holds stays', polls(POLL.command, 300, ...Array(5).fill(EMPTY)), []],
  ['a command that prints is never held', polls(POLL.command, 5, ...Array(5).fill(NEWS)), []],
  ['news starts the holds afresh', polls(POLL.command, 6, EMPTY, NEWS, EMPTY, EMPTY, EMPTY, EMPTY), [4]],
  ['a script that lasts is held', polls(POLL.command, 2, SCRIPT_RUNS, SCRIPT_RUNS, SCRIPT_RUNS, NEWS), [1, 2]],
  ['short scripts gain nothing', polls(POLL.command, 2, SCRIPT_RUNS, SILENT_SCRIPT, SCRIPT_RUNS, SILENT_SCRIPT), []],
  ['a wait for a subagent is not held', polls(POLL.subagent, 1, EMPTY, EMPTY, EMPTY), []],
])('with the hook, %s', (_, steps, places) => expect(dropped(steps, { holdsPolls: true })).toEqual(places));

test.each([
  ['one wait covers four minutes', polls(POLL.subagent, 60, ...Array(6).fill(TIMED_OUT)), [1, 2, 3, 5]],
  ['a report ends the wait', polls(POLL.subagent, 10, TIMED_OUT, NEWS, TIMED_OUT, NEWS), [1, 3]],
  ['the older kind of subagent is out of reach', polls(POLL.subagent, 10, ...Array(4).fill(TIMED_OUT_UNSETTABLY)), []],
])('with a long wait, %s', (_, steps, places) => expect(dropped(steps, { waitsForSubagents: true })).toEqual(places));
