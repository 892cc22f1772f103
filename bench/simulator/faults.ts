import type { Outcome } from '../../src/log/row.ts';
import { DAY_MS, isoTime, WEEK_MS } from '../../src/system/time.ts';
import type { AgentName } from '../../src/system/vocabulary.ts';
import { blankThread, type Thread } from '../../src/threads/thread.ts';
import { addQuota, addSessions, editRows, type History, switchModel, WINDOW_FROM } from './history.ts';
import type { Habits } from './sessions.ts';
import { type Conditions, NOW, type SimulatedThread, type Work } from './work.ts';

export interface Fault {
  size: string;
  /** In place of the healthy ones. */
  conditions?: Conditions;
  plant?: (history: History, work: Work) => void;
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

const habit =
  (agent: AgentName, habits: Partial<Habits>): Fault['plant'] =>
  (history, work) =>
    addSessions(history, work, agent, 20, habits);

/** By rule. */
export const FAULTS: Record<string, Fault> = {
  'approval-review': {
    size: '20 sessions of a reviewer of approvals',
    plant: habit('codex', { role: 'approval-review' }),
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
    plant: habit('claude', { cachesForAnHour: false, pauseRate: 0.15 }),
  },
  'effort-too-high': {
    size: 'one skill at high effort, with 70% to 90% reasoning',
    plant({ threads }, { random }) {
      editRows(threads, ({ skill, outputTokens }) => {
        const reasoningTokens = outputTokens && Math.round(outputTokens * (0.7 + 0.2 * random.uniform()));
        return skill === 'codex-review' && { effort: 'high', reasoningTokens };
      });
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
    plant: habit('codex', { largeOutputRate: 0.3 }),
  },
  'late-compaction': { size: '20 sessions of about 300 requests', plant: habit('claude', { requests: 300 }) },
  'long-thread': {
    size: "5 more threads of 20 turns, each turn adding the first one's input",
    plant: (history, work) => addThreads(history, work, 5, { skill: 'codex-fix', turns: 20, inputGrowth: 1 }),
  },
  'model-changed': {
    size: 'a new default after one week takes 2.5 times the tokens',
    plant({ threads }) {
      editRows(threads, () => ({ model: 'usual-model' }));
      switchModel(threads, NOW - WEEK_MS, 2.5);
    },
  },
  polling: {
    size: '20 sessions in which a third of requests poll',
    plant: habit('codex', { requests: 50, pollRate: 0.1, pollAgain: 0.8 }),
  },
  'priority-tier': { size: '20 sessions on the priority tier', plant: habit('codex', { serviceTier: 'priority' }) },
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
    plant: habit('claude', { startTokens: 60_000 }),
  },
  'subagent-cost': {
    size: '20 subagents forked with 110,000 tokens',
    plant: habit('codex', { role: 'forked-subagent', startTokens: 110_000 }),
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
