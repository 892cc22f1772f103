import type { Config } from '../config/store.ts';
import type { Finding, Rule } from './rule.ts';
import { HEALTHY_FAILURE_RATE } from './shared/chance.ts';
import { oneStepDown, PRIMARY_EFFORT, PRIMARY_MODEL, setting } from './shared/settings.ts';
import { isExcessive, measuredBy, share, type Tally, tallyOf } from './shared/tally.ts';

const THRESHOLD = { floor: 5, healthyRate: HEALTHY_FAILURE_RATE };
const FELL_BACK = `outcome = 'fallback'`;

function remedy(config: Config, observedEffort: string | null): Pick<Finding, 'title' | 'fix'> {
  const { primary, fallback } = config.choices.model.codex;
  const effort = oneStepDown(primary.reasoning ?? observedEffort);
  if (effort) {
    return {
      title: `Lower the primary effort to ${effort}`,
      fix: { changes: [setting(config, PRIMARY_EFFORT, effort)] },
    };
  }
  if (fallback.id && fallback.id !== primary.id) {
    return {
      title: `Make ${fallback.id} the primary model`,
      fix: { changes: [setting(config, PRIMARY_MODEL, fallback.id)] },
    };
  }
  const key = (primary.reasoning ?? observedEffort) ? `${PRIMARY_MODEL} MODEL` : `${PRIMARY_EFFORT} EFFORT`;
  return {
    title: 'Ask less of the primary model',
    fix: { changes: [], step: `Choose a lighter setting with "tandem config set ${key}".` },
  };
}

export default {
  id: 'frequent-fallback',
  title: 'The primary model often fails, and the turn runs again on the fallback',
  severity: 'high',
  needs: ['delegations'],
  measure: 'fallbacks',
  async find({ sql, config }) {
    const [tally] = await sql<Tally & { effort: string | null; cause: string | null }>(
      `SELECT ${tallyOf(FELL_BACK)},
         mode(effort) FILTER (${FELL_BACK}) AS effort, mode(errorKind) FILTER (${FELL_BACK}) AS cause
       FROM delegations WHERE agent = 'codex'`,
    );
    if (!tally || !isExcessive(tally, THRESHOLD)) return [];
    const cause = tally.cause ? `; the usual cause was ${tally.cause}` : '';
    const evidence = `${share(tally)} failed on the primary model and ran again on the fallback${cause}.`;
    return [{ evidence, ...measuredBy(tally), ...remedy(config, tally.effort) }];
  },
} satisfies Rule;
