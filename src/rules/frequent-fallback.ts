import { keyForSkill } from '../config/keys.ts';
import { skillSettings } from '../config/settings.ts';
import type { Config } from '../config/store.ts';
import { percent } from '../system/text.ts';
import { modelNameSchema } from '../system/vocabulary.ts';
import type { Diagnosis, Rule } from './rule.ts';
import { oneStepDown, PRIMARY_EFFORT, PRIMARY_MODEL, setting } from './shared/fixes.ts';
import { HEALTHY_FAILURE_RATE, isExcessive, measuredBy, share, type Tally, tallyOf } from './shared/tally.ts';

const THRESHOLD = { floor: 5, healthyRate: HEALTHY_FAILURE_RATE };
const FELL_BACK = `outcome = 'fallback'`;

/** What was most common among the turns that fell back. */
interface Usual {
  cause: string | null;
  /** Null unless one skill had more than half of the fallbacks. */
  skill: string | null;
  effort: string | null;
  /** The model of the retry, which is the thread's next turn. */
  retryModel: string | null;
}

const SELECT_USUAL = `
  SELECT mode(errorKind) AS cause, mode(effort) AS effort, mode(nullif(nextModel, model)) AS retryModel,
    mode(skill) FILTER (ofSkill * 2 > fallbacks) AS skill
  FROM (
    SELECT *, count(*) OVER (PARTITION BY skill) AS ofSkill, count(*) OVER () AS fallbacks
    FROM (
      SELECT outcome, errorKind, skill, effort, model,
        CASE WHEN threadId IS NOT NULL THEN lead(model) OVER (PARTITION BY threadId ORDER BY ts) END AS nextModel
      FROM delegations WHERE agent = 'codex'
    ) WHERE ${FELL_BACK}
  )`;

function remedy(config: Config, usual: Usual): Pick<Diagnosis, 'title' | 'skill' | 'fix'> {
  const { primary, fallback } = config.settings.model.codex;
  // If the skill has its own model or effort, changing the primary one would not affect its turns.
  const own = skillSettings(config.settings, usual.skill);
  const [effortSkill, modelSkill] = [own.effort ? usual.skill : null, own.model ? usual.skill : null];

  const effort = own.effort ?? primary.reasoning ?? usual.effort;
  const lower = oneStepDown(effort);
  if (lower) {
    const title = `Lower the ${effortSkill ? `effort of ${effortSkill}` : 'primary effort'} to ${lower}`;
    return { title, skill: effortSkill, fix: { changes: [setting(config, PRIMARY_EFFORT, lower, effortSkill)] } };
  }
  const model = fallback.id ?? modelNameSchema.safeParse(usual.retryModel).data;
  if (model && model !== (own.model ?? primary.id)) {
    const title = `Make ${model} the ${modelSkill ? `model of ${modelSkill}` : 'primary model'}`;
    return { title, skill: modelSkill, fix: { changes: [setting(config, PRIMARY_MODEL, model, modelSkill)] } };
  }
  const key = effort
    ? `${keyForSkill(PRIMARY_MODEL, modelSkill)} MODEL`
    : `${keyForSkill(PRIMARY_EFFORT, effortSkill)} EFFORT`;
  return {
    title: 'Ask less of the primary model',
    fix: { changes: [], step: `Choose a lighter setting with "tandem config set ${key}".` },
  };
}

export default {
  id: 'frequent-fallback',
  title: 'The primary model often fails, and the turn runs again on the fallback',
  manual: {
    fires: `At least ${THRESHOLD.floor} turns, and over ${percent(THRESHOLD.healthyRate)}, ended in a fallback.`,
    fix: 'It lowers the effort one step. At `low` or at the default effort, it makes the fallback model the primary one.',
    rejectIf: 'the cause was an outage that is over',
  },
  severity: 'high',
  needs: ['delegations'],
  measure: 'fallbacks',
  testsRates: true,
  async find({ sql, config, risk }) {
    const [tally] = await sql<Tally>(`SELECT ${tallyOf(FELL_BACK)} FROM delegations WHERE agent = 'codex'`);
    if (!tally || !isExcessive(tally, THRESHOLD, risk)) return [];
    return (await sql<Usual>(SELECT_USUAL)).map((usual) => {
      const cause = usual.cause ? `; the usual cause was ${usual.cause}` : '';
      const evidence = `${share(tally)} failed on the primary model and ran again on the fallback${cause}.`;
      return { evidence, ...measuredBy(tally), ...remedy(config, usual) };
    });
  },
} satisfies Rule;
