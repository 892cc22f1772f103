import { advise } from '../../src/analyze/advise.ts';
import type { Database } from '../../src/analyze/tables/database.ts';
import { windowOn } from '../../src/analyze/window.ts';
import { settingsSchema } from '../../src/config/settings.ts';
import { checkedReading, latestOfEach } from '../../src/log/quota.ts';
import { RULES } from '../../src/rules/index.ts';
import { grouped } from '../../src/system/text.ts';
import { AGENTS } from '../../src/system/vocabulary.ts';
import type { Experiment } from './experiment.ts';
import { FAULTS } from './faults.ts';
import { addSessions, type History, healthyHistory, rowsOf, WINDOW_FROM } from './history.ts';
import { fillTables, pricing } from './tables.ts';
import { NOW } from './work.ts';

const TURNS_AROUND_FAULT = 200;

/** The rules behind each candidate, in the order of the list. */
async function adviceOn({ threads, catalog, settings, requests }: History, database: Database): Promise<string[][]> {
  const rows = rowsOf(threads);
  const readings = rows.flatMap(({ ts, quota = [] }) => quota.flatMap((one) => checkedReading(one, Date.parse(ts))));
  await fillTables(database, rows, catalog, requests);
  const { candidates, rules } = await advise(
    windowOn(database, pricing, { from: WINDOW_FROM, until: NOW, filter: {} }),
    {
      config: { settings: settingsSchema.parse(settings), stored: settings, usageModeSetAt: undefined, loggingOff: [] },
      routines: [],
      limits: latestOfEach(readings.filter(({ at }) => at <= NOW)).map((reading) => ({ ...reading, agent: 'codex' })),
      codexHasThread: () => true,
      agentSetting: () => null,
    },
  );
  const failed = rules.find(({ state }) => state === 'failed');
  if (failed) throw new Error(`${failed.id}: ${failed.reason}`);
  return candidates.map((candidate) => [candidate, ...candidate.also].map(({ rule }) => rule));
}

const healthy = (turns: number, seeds: number): Experiment<string[][]> => ({
  name: `Healthy: ${grouped(turns)} turns`,
  seeds,
  run: (work, database) => adviceOn(healthyHistory(work, turns), database),
  counts: [{ what: 'any candidate', holds: (advice) => advice.length > 0, atMost: 0.05 }],
  causes: (advice) => advice.flat(),
});

const healthySessions = (sessions: number, turns: number, seeds: number): Experiment<string[][]> => ({
  ...healthy(turns, seeds),
  name: `Healthy: ${sessions} sessions with each agent, and ${turns} turns`,
  run(work, database) {
    const history = healthyHistory(work, turns);
    for (const agent of AGENTS) addSessions(history, work, agent, sessions);
    return adviceOn(history, database);
  },
});

/** Each of the four kinds of failure is at the highest rate that its rule accepts. */
const borderline: Experiment<string[][]> = {
  name: 'Borderline: 1,000 turns, with 4% failures',
  seeds: 200,
  run: (work, database) => adviceOn(healthyHistory(work, 1000, { failureRate: 0.04 }), database),
  counts: [{ what: 'any candidate', holds: (advice) => advice.length > 0 }],
};

const planted = (rule: string): Experiment<string[][]> => ({
  name: `\`${rule}\`: ${FAULTS[rule].size}`,
  seeds: 200,
  run(work, database) {
    const history = healthyHistory(work, TURNS_AROUND_FAULT, FAULTS[rule].conditions);
    FAULTS[rule].plant?.(history, work);
    return adviceOn(history, database);
  },
  counts: [{ what: 'in the top three', holds: (advice) => advice.slice(0, 3).flat().includes(rule), atLeast: 0.95 }],
});

export const ADVICE = [
  healthy(100, 500),
  healthy(1000, 300),
  healthy(10_000, 100),
  healthySessions(10, 10, 200),
  healthySessions(60, 100, 100),
  borderline,
  ...RULES.map(({ id }) => planted(id)),
];
