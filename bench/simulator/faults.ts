// One fault for each rule. A fault that only wastes money also says what its fix would spare, which is worked out here
// from what was planted, and never by the rule or the replay.
import type { RecordedRequest } from '../../src/log/request.ts';
import type { Outcome, Row } from '../../src/log/row.ts';
import { DAY_MS, isoTime, WEEK_MS } from '../../src/system/time.ts';
import type { AgentName } from '../../src/system/vocabulary.ts';
import { blankThread, type Thread } from '../../src/threads/thread.ts';
import { obey } from '../backtest/obey.ts';
import { addQuota, costOf, editRows, type History, rowsOf, sessionTimes, switchModel, WINDOW_FROM } from './history.ts';
import type { Random } from './random.ts';
import type { Habits } from './sessions.ts';
import { type Conditions, NOW, type SimulatedThread, type Work } from './work.ts';

interface Waste {
  agent: AgentName;
  usd: number;
}

export interface Fault {
  size: string;
  /** In place of the healthy ones. */
  conditions?: Conditions;
  plant?: (history: History, work: Work) => Waste | undefined;
  /** The share that is found, where it misses the target. */
  recorded?: number;
}

const failing = (outcome: Outcome): Conditions => ({ failureRate: 0.15, failureKinds: [outcome] });

function addThreads(history: History, work: Work, count: number, conditions: Conditions): SimulatedThread[] {
  const threads = work.threads(count, WINDOW_FROM, NOW - DAY_MS, conditions);
  history.threads.push(...threads);
  return threads;
}

const annotated =
  (count: number, daysIdle: number, fields: Partial<Thread>): Fault['plant'] =>
  ({ catalog }, { random }) => {
    const thread = (): Thread => ({ ...blankThread(random.id(), isoTime(NOW - daysIdle * DAY_MS)), ...fields });
    catalog.push(...Array.from({ length: count }, thread));
  };

/** What a session would have been with the fix: the same one under other habits, or a rewriting of it. */
type Fixed = Partial<Habits> | ((session: RecordedRequest[], random: Random) => RecordedRequest[]);

const habit =
  (agent: AgentName, habits: Partial<Habits>, fixed: Fixed): Fault['plant'] =>
  (history, work) => {
    let usd = 0;
    for (const time of sessionTimes(work, 20)) {
      const seed = work.random.id();
      const session = work.session(agent, time, habits, seed);
      const better =
        typeof fixed === 'function'
          ? fixed(session, work.random)
          : work.session(agent, time, { ...habits, ...fixed }, seed);
      history.requests.push(...session);
      usd += costOf(session) - costOf(better);
    }
    return { agent, usd };
  };

/** What Codex was measured to let through under a cap of 2,500 tokens. */
const CAP_TOKENS = 3100;
/** In published histories, Codex asked for the rest of this share of its cut outputs. */
const ASKS_FOR_REST = 0.19;

/** Where the agent asks for the rest of an output, that takes one more request and spares nothing. */
function withOutputsCapped(session: RecordedRequest[], random: Random): RecordedRequest[] {
  let cut = 0;
  return session.flatMap((request) => {
    const { usage, toolOutputBytes, afterCompaction } = request;
    const excess = Math.max(0, Math.round(toolOutputBytes / 4) - CAP_TOKENS);
    const asksForRest = excess > 0 && random.chance(ASKS_FOR_REST);
    const cachedInputTokens = Math.max(0, usage.cachedInputTokens - cut);
    cut = afterCompaction ? 0 : cut + (asksForRest ? 0 : excess);
    const inputTokens = usage.inputTokens - cut;
    const capped = { ...request, usage: { ...usage, inputTokens, cachedInputTokens } };
    const asking = {
      ...usage,
      inputTokens: inputTokens - excess,
      cachedInputTokens: inputTokens - excess,
      outputTokens: 100,
    };
    return asksForRest ? [{ ...request, usage: asking }, capped] : capped;
  });
}

const withoutRepeatedPolls = (session: RecordedRequest[]): RecordedRequest[] =>
  session.filter(({ polled }, index) => !polled || !session[index - 1]?.polled);

/** What Codex's turns would have cost less with these changes. */
const wasteIn = (rows: Row[], fix: (row: Row, index: number) => Partial<Row>): Waste => ({
  agent: 'codex',
  usd: costOf(rows) - costOf(rows.map((row, index) => ({ ...row, ...fix(row, index) }))),
});

const scaled = (row: Row, names: string[], factor: number): Partial<Row> =>
  Object.fromEntries(names.map((name) => [name, (row[name] ?? 0) * factor]));
const INPUT = ['inputTokens', 'cachedInputTokens'];

/** By rule. */
export const FAULTS: Record<string, Fault> = {
  'approval-review': {
    size: '20 sessions of a reviewer of approvals',
    plant: habit('codex', { role: 'approval-review' }, () => []),
  },
  'bypassed-bridge': {
    size: '20 more threads by shell, with 40% of their turns lost',
    plant(history, work) {
      editRows(addThreads(history, work, 20, { failureRate: 0.4, failureKinds: ['lost'] }), () => ({
        origin: 'shell',
      }));
    },
  },
  'caller-timeout': {
    size: '2 more turns by shell, stopped after two minutes',
    plant(history, work) {
      const stopped = { origin: 'shell', outcome: 'tool-error', errorKind: 'timeout', elapsedMs: 119_000 } as const;
      editRows(addThreads(history, work, 2, { turns: 1 }), () => stopped);
    },
  },
  'cold-cache': {
    size: '20 sessions with a five-minute cache, and a pause before 15% of requests',
    plant: habit('claude', { cachesForAnHour: false, pauseRate: 0.15 }, { cachesForAnHour: true }),
  },
  'effort-too-high': {
    size: 'one skill at high effort, with 70% to 90% reasoning',
    recorded: 0.906,
    plant({ threads }, { random }) {
      editRows(threads, ({ skill, outputTokens }) => {
        const reasoningTokens = outputTokens && Math.round(outputTokens * (0.7 + 0.2 * random.uniform()));
        return skill === 'codex-review' && { effort: 'high', reasoningTokens };
      });
      // Assumed: one step down spares a third of the reasoning.
      const reviews = rowsOf(threads).filter(({ skill }) => skill === 'codex-review');
      return wasteIn(reviews, ({ outputTokens = 0, reasoningTokens = 0 }) => ({
        outputTokens: outputTokens - reasoningTokens / 3,
      }));
    },
  },
  'frequent-fallback': { size: '15% of turns fall back', conditions: failing('fallback') },
  'incident-repeat': {
    size: '4 incidents on a thread',
    plant: annotated(1, 2, {
      incidents: Array(4).fill({ ts: isoTime(NOW - DAY_MS), issue: 'timeout', resolution: '' }),
    }),
  },
  'large-tool-output': {
    size: '20 sessions in which 30% of outputs are long',
    recorded: 0.929,
    plant: habit('codex', { largeOutputRate: 0.3 }, withOutputsCapped),
  },
  'late-compaction': {
    size: '20 sessions of about 300 requests',
    plant: habit('claude', { requests: 300 }, (session, random) => obey(session, 167_000, 0, random).requests),
  },
  'long-thread': {
    size: "5 more threads of 20 turns, each turn adding the first one's input",
    plant(history, work) {
      const rows = rowsOf(addThreads(history, work, 5, { skill: 'codex-fix', turns: 20, inputGrowth: 1 }));
      // The fix is a fresh thread after every five turns.
      return wasteIn(rows, (row, index) => scaled(row, INPUT, (1 + (index % 5)) / (1 + (index % 20))));
    },
  },
  'model-changed': {
    size: 'a new default after one week takes 2.5 times the tokens',
    recorded: 0.85,
    plant({ threads }, { codex }) {
      editRows(threads, () => ({ model: codex.model }));
      const later = switchModel(threads, NOW - WEEK_MS, codex.successor, 2.5);
      return wasteIn(later, (row) => scaled(row, [...INPUT, 'outputTokens'], 1 / 2.5));
    },
  },
  polling: {
    size: '20 sessions in which a third of requests poll',
    plant: habit('codex', { requests: 50, pollRate: 0.1, pollAgain: 0.8 }, withoutRepeatedPolls),
  },
  'priority-tier': {
    size: '20 sessions on the priority tier',
    plant: habit('codex', { serviceTier: 'priority' }, { serviceTier: undefined }),
  },
  'quota-pace': {
    size: '75% of the weekly quota used in half of the week',
    plant({ threads }) {
      editRows(threads, () => ({ quota: undefined }));
      addQuota(threads, 0.5, 75);
    },
  },
  'resume-fallback': { size: '15% of turns lose their session', conditions: failing('session-not-found') },
  'review-churn': {
    size: '10 more review loops, all reaching their cap',
    plant(history, work) {
      const loops = addThreads(history, work, 10, { skill: 'codex-review', turns: 3 });
      for (const { rows } of loops) Object.assign(rows[2], { reviewRound: 3, reviewEnd: 'cap', verdict: 'fail' });
    },
  },
  'routine-candidate': {
    size: '12 more threads with one prompt',
    plant: (history, work) => editRows(addThreads(history, work, 12, { turns: 1 }), () => ({ fingerprint: 'habit' })),
  },
  'sandbox-downgrade': {
    size: 'the skill that may write changes no file',
    plant: ({ threads }) => editRows(threads, ({ filesChanged }) => filesChanged > 0 && { filesChanged: 0 }),
  },
  'sandbox-drift': {
    size: 'one read-only thread is resumed with write rights',
    plant(history, work) {
      const [{ rows }] = addThreads(history, work, 1, { skill: 'codex-review', turns: 2 });
      rows[1].sandbox = 'workspace-write';
    },
  },
  'stale-active-threads': { size: '4 titled threads idle for 20 days', plant: annotated(4, 20, { title: 'A task' }) },
  'startup-context': {
    size: '20 sessions that start at 60,000 tokens',
    plant: habit('claude', { startTokens: 60_000 }, { startTokens: 40_000 }),
  },
  'subagent-cost': {
    size: '20 subagents forked with 110,000 tokens',
    plant: habit('codex', { role: 'forked-subagent', startTokens: 110_000 }, { startTokens: 30_000 }),
  },
  'tag-cluster-routine': { size: 'one tag on 6 threads', plant: annotated(6, 2, { tags: ['release'] }) },
  'timeout-tuning': { size: '15% of turns time out', conditions: failing('timeout') },
  'token-efficiency-route-via-agent': {
    size: '15% of replies have 9,000 characters',
    plant({ threads }, { random }) {
      editRows(threads, ({ outcome }) => outcome === 'ok' && random.chance(0.15) && { responseChars: 9000 });
    },
  },
  'usage-mode-drift': {
    size: 'one delegation under the mode `none`',
    plant(history, work) {
      history.settings.usageMode = 'none';
      editRows(addThreads(history, work, 1, { turns: 1 }), () => ({ usageMode: 'none' }));
    },
  },
};

/**
 * A history takes far longer to load than to draw, so faults that leave each other's evidence alone share one. They are
 * planted in this order.
 */
export const FAULT_SETS = [
  { seeds: 100, rules: ['effort-too-high', 'cold-cache', 'incident-repeat', 'sandbox-downgrade'] },
  { seeds: 60, rules: ['large-tool-output', 'startup-context', 'review-churn', 'bypassed-bridge', 'sandbox-drift'] },
  {
    seeds: 60,
    rules: ['model-changed', 'tag-cluster-routine', 'stale-active-threads', 'token-efficiency-route-via-agent'],
  },
  { seeds: 20, rules: ['approval-review', 'priority-tier', 'subagent-cost', 'resume-fallback', 'quota-pace'] },
  { seeds: 20, rules: ['polling', 'late-compaction', 'frequent-fallback', 'caller-timeout'] },
  { seeds: 20, rules: ['long-thread', 'timeout-tuning', 'routine-candidate', 'usage-mode-drift'] },
];
