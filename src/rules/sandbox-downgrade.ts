import { skillSettings } from '../config/settings.ts';
import { IS_CUT_SHORT } from '../log/row.ts';
import { percent } from '../system/text.ts';
import type { Rule } from './rule.ts';
import { canHaveSettings, setting } from './shared/fixes.ts';
import { measuredBy, type SkillTally, share, tallyOf } from './shared/tally.ts';

const FLOOR = 3;
const IDLE_SHARE = 0.9;

export default {
  id: 'sandbox-downgrade',
  title: 'A skill may write, and changes no file',
  manual: {
    fires: `At least ${FLOOR} of its write turns, and ${percent(IDLE_SHARE)} of them, changed nothing.`,
    fix: "It sets the skill's `maxSandbox` to `read-only`.",
    rejectIf: 'the skill runs tests or builds, which write ignored files',
  },
  severity: 'medium',
  needs: ['filesChanged'],
  measure: 'writeRights',
  async find({ sql, config }) {
    // A failed turn that changed no file is left out, since it may have failed before it could write.
    const tallies = await sql<SkillTally>(
      `SELECT skill, ${tallyOf('filesChanged = 0', 'NULL::BIGINT')} FROM delegations
       WHERE sandbox IN ('workspace-write', 'danger-full-access') AND (NOT ${IS_CUT_SHORT} OR filesChanged > 0)
       GROUP BY skill`,
    );
    const isCapped = (skill: string | null): boolean =>
      [config.settings.maxSandbox, skillSettings(config.settings, skill).maxSandbox].includes('read-only');
    // The global cap would also stop every skill that does write.
    const someSkillWrites = tallies.some(({ skill, turns, total }) => skill !== null && turns < total);
    return tallies
      .filter(({ turns, total }) => turns >= FLOOR && turns / total >= IDLE_SHARE)
      .filter((tally) => canHaveSettings(tally) && !isCapped(tally.skill) && (tally.skill !== null || !someSkillWrites))
      .map(({ skill, ...tally }) => ({
        subject: skill,
        skill,
        title: `Make ${skill ?? 'every turn'} read-only`,
        evidence: `${share(tally)} that could write changed no file.`,
        ...measuredBy(tally),
        fix: { changes: [setting(config, 'maxSandbox', 'read-only', skill)] },
      }));
  },
} satisfies Rule;
