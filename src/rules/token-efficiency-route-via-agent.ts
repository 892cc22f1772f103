import { skillSettings } from '../config/settings.ts';
import { WEIGHTS } from '../log/weights.ts';
import { grouped, percent } from '../system/text.ts';
import type { Rule } from './rule.ts';
import { canHaveSettings, setting } from './shared/fixes.ts';
import { excessBySkill, measuredBy, type SkillTally, share, tallyOf } from './shared/tally.ts';

const THRESHOLD = { floor: 3, healthyRate: 0.04 };
const LONG_CHARS = 5000;
const SUMMARY_CHARS = 1000;
const CHARS_PER_TOKEN = 4;
/** A reply is written to Claude Code's cache once, and is assumed to be read by 30 later requests. */
const CARRIED = { agent: 'claude', weight: WEIGHTS.claude.cacheWrite + 30 * WEIGHTS.claude.cachedInput } as const;

export default {
  id: 'token-efficiency-route-via-agent',
  title: 'Long replies fill the main context',
  manual: {
    fires: `At least ${THRESHOLD.floor} replies, and over ${percent(THRESHOLD.healthyRate)}, had ${grouped(LONG_CHARS)} characters or more.`,
    fix: `It sends the skill through the reviewer subagent. The estimate assumes a summary of ${grouped(SUMMARY_CHARS)} characters.`,
    rejectIf: 'Claude needs the whole reply',
  },
  severity: 'medium',
  needs: ['replies'],
  measure: 'longReplies',
  testsRates: true,
  async find({ sql, config, risk }) {
    const saving = `(responseChars - ${SUMMARY_CHARS}) // ${CHARS_PER_TOKEN}`;
    const tallies = await sql<SkillTally>(
      `SELECT skill, ${tallyOf(`responseChars >= ${LONG_CHARS}`, saving)}
       FROM delegations WHERE agent = 'codex' AND NOT viaAgent AND responseChars IS NOT NULL GROUP BY skill`,
    );
    const isRouted = (skill: string | null): boolean =>
      skillSettings(config.settings, skill).viaAgent ?? config.settings.contextPolicy === 'summarize';
    const open = tallies.filter((tally) => canHaveSettings(tally) && !isRouted(tally.skill));
    return excessBySkill(open, THRESHOLD, risk)
      .filter(({ skill }) => skill !== null || !isRouted(null))
      .map(({ skill, ...tally }) => ({
        subject: skill,
        skill,
        title: `Route ${skill ?? 'replies'} through the reviewer subagent`,
        evidence: `${share(tally, 'reply', 'replies')} put ${grouped(LONG_CHARS)} characters or more into the main context.`,
        ...measuredBy(tally),
        spared: CARRIED,
        fix: { changes: [setting(config, 'contextPolicy', skill ? true : 'summarize', skill)] },
      }));
  },
} satisfies Rule;
