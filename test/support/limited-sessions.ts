// Made-up sessions that do the same work under any compaction limit, so that the true saving is the difference in cost.
import { appendRequests } from '../../src/log/request-lines.ts';
import { HOUR_MS, isoTime, SECOND_MS } from '../../src/system/time.ts';

export const PRICE = { input: 5, cachedInput: 0.5, output: 30 };
const [GROWTH, SUMMARY, REREADS] = [2000, 3000, 10];

function session(agent, threadId, beganAt, habits) {
  const { limit = Infinity, steps = 100, start = 20_000, rereads = REREADS, model = 'made-up', each } = habits;
  const requests = [];
  let sinceCompaction = Infinity;
  const send = (inputTokens, cachedInputTokens, outputTokens, { role = 'main', ...more } = {}) => {
    const seq = requests.length + 1;
    const usage = { inputTokens, cachedInputTokens, outputTokens };
    requests.push({
      ...{ id: `${threadId}-${seq}`, agent, threadId, turnId: threadId, seq, time: beganAt + seq * SECOND_MS },
      source: { contextId: threadId, role, model },
      usage: { ...usage, reasoningTokens: 0, cacheWriteTokens: 0, cacheWrite1hTokens: 0 },
      ...{ tools: [], toolOutputBytes: 0, largeOutputs: [], startsContext: seq === 1 },
      ...more,
      ...each?.({ seq, sinceCompaction: sinceCompaction++ }),
    });
  };
  const size = () => requests.at(-1).usage.inputTokens;
  const grow = () => send(size() + GROWTH, size(), 100);
  send(start, 0, 100);
  for (let step = 1; step < steps; step++) {
    if (size() <= limit) {
      grow();
      continue;
    }
    send(size(), size(), SUMMARY, { role: 'compaction' });
    sinceCompaction = 0;
    send(start + 10_000, 0, 100, { afterCompaction: true });
    for (let read = 0; read < rereads; read++) grow();
  }
  return requests;
}

const requestsOf = (from, { agent = 'codex', count = 4, ...habits }) =>
  Array.from({ length: count }, (_, place) => from + place * HOUR_MS).map((at) => session(agent, `s${at}`, at, habits));

const usdOf = ({ usage: { inputTokens, cachedInputTokens: cached, outputTokens } }) =>
  ((inputTokens - cached) * PRICE.input + cached * PRICE.cachedInput + outputTokens * PRICE.output) / 1e6;

export const costOfSessions = (habits = {}) =>
  requestsOf(0, habits)
    .flat()
    .reduce((usd, request) => usd + usdOf(request), 0);

/** Logs sessions of one turn each, an hour apart. `turn` gives more fields for a session's row. */
export function addSessions(world, from, { turn, hidesSummaries, ...habits } = {}) {
  const isRecorded = ({ source }) => !hidesSummaries || source.role !== 'compaction';
  const sessions = requestsOf(from, habits).map((requests) => requests.filter(isRecorded));
  appendRequests(sessions.flat());
  world.addRows(
    sessions.map((requests, place) => {
      const [{ agent, threadId, turnId, time, source }] = requests;
      const times = { startedAt: isoTime(time), ts: isoTime(requests.at(-1).time) };
      const facts = { observer: 'history', origin: 'direct', newThread: true, outcome: 'ok', cwd: world.project };
      return { ...times, ...facts, agent, threadId, turnId, model: source.model, ...turn?.(place) };
    }),
  );
}
