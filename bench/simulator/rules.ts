import { advise } from '../../src/analyze/advise.ts';
import { settingsSchema } from '../../src/config/settings.ts';
import { checkedReading, latestOfEach } from '../../src/log/quota.ts';
import { MIN_SHARE } from '../../src/rules/rule.ts';
import { grouped } from '../../src/system/text.ts';
import { AGENTS } from '../../src/system/vocabulary.ts';
import type { Experiment } from './experiment.ts';
import { FAULT_SETS, FAULTS } from './faults.ts';
import { addSessions, costOf, type History, healthyHistory, rowsOf, withHistory } from './history.ts';
import { NOW, type Work } from './work.ts';

const TURNS_AROUND_FAULTS = 200;

/** The rules behind each candidate, in the order of the list. */
async function adviceOn(history: History): Promise<string[][]> {
  const { threads, settings } = history;
  const readings = rowsOf(threads).flatMap(({ ts, quota = [] }) =>
    quota.flatMap((one) => checkedReading(one, Date.parse(ts))),
  );
  const { candidates, rules } = await withHistory(history, { until: NOW }, (window) =>
    advise(window, {
      config: { settings: settingsSchema.parse(settings), stored: settings, usageModeSetAt: undefined, loggingOff: [] },
      routines: [],
      limits: latestOfEach(readings.filter(({ at }) => at <= NOW)).map((reading) => ({ ...reading, agent: 'codex' })),
      codexHasThread: () => true,
      agentSetting: () => null,
    }),
  );
  const failed = rules.find(({ state }) => state === 'failed');
  if (failed) throw new Error(`${failed.id}: ${failed.reason}`);
  return candidates.map((candidate) => [candidate, ...candidate.also].map(({ rule }) => rule));
}

const ANY_ADVICE = { what: 'any advice', holds: (advice: string[][]) => advice.length > 0 };

function healthy(turns: number, sessions: number, seeds: number): Experiment<string[][]> {
  return {
    name: `Healthy: ${grouped(turns)} turns${sessions ? `, and ${sessions} sessions with each agent` : ''}`,
    seeds,
    run(work) {
      const history = healthyHistory(work, turns);
      for (const agent of AGENTS) addSessions(history, work, agent, sessions);
      return adviceOn(history);
    },
    counts: [{ ...ANY_ADVICE, atMost: 0.05 }],
    causes: (advice) => advice.flat(),
  };
}

/** Each of the four kinds of failure is at the highest rate that its rule accepts. */
const borderline: Experiment<string[][]> = {
  name: 'Borderline: 1,000 turns, with 4% failures',
  seeds: 30,
  run: (work) => adviceOn(healthyHistory(work, 1000, { failureRate: 0.04 })),
  counts: [ANY_ADVICE],
};

/** Whether each rule is in the top three, leaving aside the other planted faults. It lacks those that are worth too little. */
async function foundAmong(rules: string[], work: Work): Promise<Record<string, boolean>> {
  const conditions = Object.assign({}, ...rules.map((rule) => FAULTS[rule].conditions));
  const history = healthyHistory(work, TURNS_AROUND_FAULTS, conditions);
  const wastes = rules.map((rule) => FAULTS[rule].plant?.(history, work));
  const uses = [...rowsOf(history.threads), ...history.requests];
  const worthAdvice = rules.filter((_, index) => {
    const waste = wastes[index];
    return !waste || waste.usd > MIN_SHARE * costOf(uses.filter(({ agent }) => agent === waste.agent));
  });
  const advice = await adviceOn(history);
  const isInTopThree = (rule: string): boolean =>
    advice
      .filter((behind) => behind.includes(rule) || !behind.some((other) => rules.includes(other)))
      .slice(0, 3)
      .some((behind) => behind.includes(rule));
  return Object.fromEntries(worthAdvice.map((rule) => [rule, isInTopThree(rule)]));
}

const planted = ({ rules, seeds }: (typeof FAULT_SETS)[number]): Experiment<Record<string, boolean>> => ({
  name: `Faults: ${rules.join(', ')}`,
  seeds,
  run: (work) => foundAmong(rules, work),
  counts: rules.map((rule) => ({
    what: `\`${rule}\` is found: ${FAULTS[rule].size}`,
    holds: (found) => found[rule],
    atLeast: 0.95,
    recorded: FAULTS[rule].recorded,
  })),
});

export const ADVICE = [
  healthy(100, 0, 40),
  healthy(1000, 0, 60),
  healthy(10_000, 0, 20),
  healthy(10, 10, 60),
  healthy(100, 60, 20),
  borderline,
  ...FAULT_SETS.map(planted),
];
