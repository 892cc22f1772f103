// Verdicts on an agent's own settings, which come from replaying the sessions since a change backwards.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { agents } from '../../src/agents/registry.ts';
import { readConfig } from '../../src/config/store.ts';
import { judgeChanges } from '../../src/improve/verdicts/changes.ts';
import type { JudgedChange } from '../../src/improve/verdicts/verdict.ts';
import type { RecordedRequest } from '../../src/log/request.ts';
import { DAY_MS, isoTime } from '../../src/system/time.ts';
import { AGENTS, type AgentName } from '../../src/system/vocabulary.ts';
import { obey } from '../backtest/obey.ts';
import type { Count, Experiment } from './experiment.ts';
import { costOf, editRows, withHistory } from './history.ts';
import { CHANGED_AT, type Work } from './work.ts';

const UNTIL = CHANGED_AT + 21 * DAY_MS;
const SESSIONS = { before: 8, after: 15 };
/** The limit that is applied, and sessions that are long enough for it to save about a fifth. */
const LIMITS = {
  codex: { key: 'model_auto_compact_token_limit', value: 120_000, from: undefined, to: 120_000, requests: 130 },
  claude: { key: 'autoCompactWindow', value: 200_000, from: 367_000, to: 167_000, requests: 180 },
};

/** Where Codex compacts when no limit is set. */
const CODEX_OWN_LIMIT = 244_800;

interface Outcome {
  verdict: JudgedChange;
  /** The share of the later sessions' cost that the limit really saved. */
  truth: number;
}

/** Writes the limit into the agent's settings, and returns the decision as an apply records it. */
function applyLimit(agent: AgentName) {
  const { key, value, from, to } = LIMITS[agent];
  const file = agents[agent].settings.file.path();
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, agent === 'codex' ? `${key} = ${value}\n` : JSON.stringify({ [key]: value }));
  return {
    ts: isoTime(CHANGED_AT),
    decision: 'applied',
    candidateId: agent,
    measure: 'sessionCost',
    promised: { share: 0.2, costUsd: null },
    mechanics: { before: { compactAt: from }, after: { compactAt: to } },
    changes: [{ kind: 'agent', agent, path: [key], from: null, to: value }],
  };
}

function sessionsOf(work: Work, agent: AgentName, isObeyed: boolean): { requests: RecordedRequest[]; truth: number } {
  const { from = CODEX_OWN_LIMIT, to, requests } = LIMITS[agent];
  const draw = (count: number, first: number, last: number): RecordedRequest[][] =>
    work.startTimes(count, first, last).map((time) => work.session(agent, time, { requests, compactsAt: Infinity }));
  const under = (limit: number, sessions: RecordedRequest[][]): RecordedRequest[] =>
    sessions.flatMap((session) => obey(session, limit, 0, work.random).requests);
  const earlier = under(from, draw(SESSIONS.before, CHANGED_AT - 14 * DAY_MS, CHANGED_AT - DAY_MS));
  const toDo = draw(SESSIONS.after, CHANGED_AT + 1, UNTIL - DAY_MS);
  const unchanged = under(from, toDo);
  const later = isObeyed ? under(to, toDo) : unchanged;
  return { requests: [...earlier, ...later], truth: 1 - costOf(later) / costOf(unchanged) };
}

/** One outcome for each agent. Codex also has turns, which are watched for harm. */
async function judgeLimits(work: Work, isObeyed: boolean): Promise<Record<AgentName, Outcome>> {
  const sessions = AGENTS.map((agent) => sessionsOf(work, agent, isObeyed));
  const threads = work.threads(100, CHANGED_AT - 14 * DAY_MS, UNTIL - DAY_MS);
  editRows(threads, () => ({ origin: 'direct', skill: undefined }));
  const history = { threads, catalog: [], requests: sessions.flatMap(({ requests }) => requests) };
  const ledger = AGENTS.map(applyLimit);
  const { changes } = await withHistory(history, { until: UNTIL, days: 40 }, (window) =>
    judgeChanges([], { window, config: readConfig(), ledger, edits: [] }),
  );
  return Object.fromEntries(
    AGENTS.map((agent, index) => [
      agent,
      { verdict: changes.find(({ id }) => id === agent), truth: sessions[index].truth },
    ]),
  );
}

const forEachAgent = (counts: Count<Outcome>[]): Count<Record<AgentName, Outcome>>[] =>
  counts.flatMap((count) =>
    AGENTS.map((agent) => ({ ...count, what: `${count.what} (${agent})`, holds: (both) => count.holds(both[agent]) })),
  );

const overstated = ({ verdict, truth }: Outcome): number => (verdict.saved?.share ?? 0) - truth;

export const SAVINGS: Experiment<Record<AgentName, Outcome>>[] = [
  {
    name: 'Replayed: a compaction limit is ignored',
    seeds: 20,
    run: (work) => judgeLimits(work, false),
    counts: forEachAgent([
      {
        what: '`improved` or `worse`',
        holds: ({ verdict }) => ['improved', 'worse'].includes(verdict.state),
        atMost: 0.05,
      },
      { what: 'any saving', holds: (outcome) => overstated(outcome) > 0, atMost: 0.05 },
    ]),
  },
  {
    name: 'Replayed: a compaction limit is obeyed',
    seeds: 20,
    run: (work) => judgeLimits(work, true),
    counts: forEachAgent([
      {
        what: '`improved`, where it saves 15% or more',
        holds: ({ verdict, truth }) => (truth >= 0.15 ? verdict.state === 'improved' : undefined),
        atLeast: 0.85,
      },
      { what: '`worse`', holds: ({ verdict }) => verdict.state === 'worse', atMost: 0.05 },
      { what: 'overstated by over 5 points', holds: (outcome) => overstated(outcome) > 0.05, atMost: 0.05 },
      {
        what: 'the range holds the truth',
        holds: ({ verdict: { saved }, truth }) => saved?.low <= truth && truth <= saved?.high,
      },
    ]),
  },
];
