// The sample user's own sessions. As in published histories, they are nearly all of the use, and most of that is context.
import { hash } from 'node:crypto';
import { DAY_MS, HOUR_MS, SECOND_MS } from '../../system/time.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { scatter } from './week.ts';

export interface SampleRequest {
  time: number;
  input: number;
  cached: number;
  output: number;
  /** What it does: run a command, check on one, sum up the context for a compaction, or end the turn. */
  action: 'run' | 'poll' | 'compact' | 'answer';
  /** The size of what its call returned. */
  resultChars: number;
}

export interface SampleSession {
  agent: AgentName;
  id: string;
  turns: SampleRequest[][];
}

/** Typical figures of a session. `polls` is how often every other turn checks on its test run. */
interface Habits {
  agent: AgentName;
  perDay: number;
  turns: number;
  startTokens: number;
  resultChars: number;
  output: number;
  polls: number;
}

const HABITS: Habits[] = [
  { agent: 'claude', perDay: 2, turns: 13, startTokens: 33_000, resultChars: 5500, output: 750, polls: 0 },
  { agent: 'codex', perDay: 1, turns: 15, startTokens: 19_000, resultChars: 3500, output: 350, polls: 9 },
];
const COMMANDS_PER_TURN = 10;
const POLL = { output: 60, resultChars: 114 };
const SUMMARY = { output: 5000, resultChars: 0 };
/** After a compaction, the agent reads this many files again. */
const REREADS = 10;
const REQUEST_MS = 12 * SECOND_MS;
export const CHARS_PER_TOKEN = 4;

/** The same on every run, so that the README can quote it. */
const idOf = (name: string): string => hash('md5', name).replace(/(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-');

function sampleSession(habits: Habits, number: number, startMs: number, compactAt: number): SampleSession {
  let [made, input, cached] = [0, habits.startTokens, 0];
  const request = (action: SampleRequest['action']): SampleRequest => {
    const scattered = scatter(number * 1000 + ++made);
    // Codex's reply to an empty poll is always the same.
    const size = action === 'poll' ? 1 : scattered;
    const typical = action === 'poll' ? POLL : action === 'compact' ? SUMMARY : habits;
    const [output, resultChars] = [Math.round(typical.output * size), Math.round(typical.resultChars * size)];
    const sent = { time: Math.round(startMs) + made * REQUEST_MS, input, cached, output, action, resultChars };
    cached = action === 'compact' ? 0 : input;
    input = (action === 'compact' ? habits.startTokens : input) + output + Math.round(resultChars / CHARS_PER_TOKEN);
    return sent;
  };
  const compaction = (): SampleRequest[] => [
    request('compact'),
    ...Array.from({ length: REREADS }, () => request('run')),
  ];
  const step = (action: SampleRequest['action']): SampleRequest[] => [
    ...(input > compactAt ? compaction() : []),
    request(action),
  ];
  const turns = Array.from({ length: Math.round(habits.turns * scatter(number)) }, (_, turn) =>
    [
      ...Array.from({ length: COMMANDS_PER_TURN }, () => step('run')),
      ...Array.from({ length: turn % 2 ? habits.polls : 0 }, () => step('poll')),
      step('answer'),
    ].flat(),
  );
  return { agent: habits.agent, id: idOf(`${habits.agent} ${number}`), turns };
}

/** The sessions obey the compaction limit that `limitOf` gives for their agent. */
export function sampleSessions(
  weekStartMs: number,
  day: number,
  limitOf: (agent: AgentName) => number,
): SampleSession[] {
  return HABITS.flatMap((habits) =>
    Array.from({ length: habits.perDay }, (_, index) => {
      const startMs = weekStartMs + day * DAY_MS + (8 + 4 * index) * HOUR_MS;
      return sampleSession(habits, day * habits.perDay + index + 1, startMs, limitOf(habits.agent));
    }),
  );
}
