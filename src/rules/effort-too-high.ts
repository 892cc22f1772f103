import { skillSettings } from '../config/settings.ts';
import { IS_FAILURE } from '../log/row.ts';
import { count, percent } from '../system/text.ts';
import { EFFORTS, type Effort } from '../system/vocabulary.ts';
import type { Rule } from './rule.ts';
import { canHaveSettings, oneStepDown, PRIMARY_EFFORT, REASONING, SAVED_REASONING, setting } from './shared/fixes.ts';
import { measuredBy, type SkillTally, tallyOf } from './shared/tally.ts';

const FLOOR = 10;
/** In published histories, reasoning at high effort was 36% to 52% of the output for six people of seven. */
const REASONING_SHARE = 0.6;
/** A skill that goes wrong more often than this may need its effort, so it gets no advice. */
const TROUBLE_RATE = 0.1;

interface AtEffort extends SkillTally {
  effort: Effort;
  /** Reasoning's share of all output, or of the median turn's if that is less, so a few long turns cannot raise it. */
  reasoningShare: number | null;
  troubled: number;
}

const level = (effort: Effort): number => EFFORTS.indexOf(effort);
const isTroubled = ({ troubled, total }: AtEffort): boolean => troubled / total > TROUBLE_RATE;

export default {
  id: 'effort-too-high',
  title: 'A skill spends most of its output on reasoning, with no sign that it needs to',
  manual: {
    fires: `In ${FLOOR} or more turns at \`high\` effort or above, reasoning is at least ${percent(REASONING_SHARE)} of the output, and at most ${percent(TROUBLE_RATE)} failed or were rated bad.`,
    fix: "It lowers the skill's effort one step. The estimate assumes that this saves a third of the reasoning.",
    rejectIf: 'a missed finding costs far more than the tokens',
  },
  severity: 'medium',
  needs: ['reasoning'],
  measure: 'outputTokens',
  async find({ sql, config }) {
    const known = 'reasoningTokens IS NOT NULL AND outputTokens > 0';
    const tallies = await sql<AtEffort>(
      `SELECT skill, effort, ${tallyOf(known, `reasoningTokens * ${SAVED_REASONING}::DOUBLE`)},
         least(sum(reasoningTokens) FILTER (${known}) / sum(outputTokens) FILTER (${known}),
           median(reasoningTokens / outputTokens) FILTER (${known})) AS reasoningShare,
         count(*) FILTER (${IS_FAILURE} OR threadId IN (SELECT threadId FROM threads WHERE rating = 'bad')) AS troubled
       FROM delegations WHERE agent = 'codex' AND effort IS NOT NULL GROUP BY ALL ORDER BY turns DESC, effort`,
    );
    return tallies.filter(canHaveSettings).flatMap((tally) => {
      const { skill, effort, turns, reasoningShare } = tally;
      const ofSkill = tallies.filter((other) => other.skill === skill);
      const configured = skillSettings(config.settings, skill).effort ?? config.settings.model.codex.primary.reasoning;
      const isUsual = tally === ofSkill[0] && level(configured ?? effort) >= level(effort);
      const isCostly = level(effort) >= level('high') && turns >= FLOOR && (reasoningShare ?? 0) >= REASONING_SHARE;
      // The global setting also reaches every skill that has no effort of its own.
      const reached = skill ? ofSkill : tallies.filter((other) => !skillSettings(config.settings, other.skill).effort);
      const seemsNeeded = reached.some((other) => level(other.effort) <= level(effort) && isTroubled(other));
      const to = oneStepDown(effort);
      if (!isUsual || !isCostly || seemsNeeded || !to) return [];
      return {
        subject: skill,
        skill,
        title: `Lower ${skill ? `the effort of ${skill}` : 'the primary effort'} to ${to}`,
        evidence: `Reasoning was ${percent(reasoningShare ?? 0)} of the output of ${count(turns, 'turn')} at ${effort} effort, and few failed or were rated bad.`,
        ...measuredBy(tally),
        spared: REASONING,
        fix: { changes: [setting(config, PRIMARY_EFFORT, to, skill)] },
      };
    });
  },
} satisfies Rule;
