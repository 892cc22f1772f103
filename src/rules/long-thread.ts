import { skillSettings } from '../config/settings.ts';
import { WEIGHTS } from '../log/weights.ts';
import { count } from '../system/text.ts';
import type { Rule } from './rule.ts';
import { canHaveSettings, setting } from './shared/fixes.ts';
import { isExcessive, measuredBy, type SkillTally, share, sumOf, tallyOf } from './shared/tally.ts';

const SHORTEST_THREAD = 3;
const HEAVY_FACTOR = 3;
/** Turns differ so much in size that up to a quarter are heavy in a thread that does not grow at all. */
const THRESHOLD = { floor: 4, healthyRate: 0.25 };
const NOTES_TOKENS = 2000;

// A fresh start costs what this thread's first turn did, or the usual first turn if that is more.
// A fresh thread grows too, so the saving counts from halfway between a fresh turn and a heavy one.
// Threads are keyed by a hash of their id, which sorts twice as fast as the id.
const BY_PLACE = `
  WITH placed AS MATERIALIZED (
    SELECT hash(threadId) AS thread, skill, origin, row_number() OVER (PARTITION BY thread ORDER BY ts) AS place,
      inputTokens - coalesce(cachedInputTokens, 0) * ${1 - WEIGHTS.codex.cachedInput}::DOUBLE AS cost
    FROM delegations WHERE agent = 'codex' AND threadId IS NOT NULL AND inputTokens > 0
  ), starts AS (
    SELECT thread, greatest(cost, median(cost) OVER (PARTITION BY skill)) + ${NOTES_TOKENS} AS fresh FROM placed WHERE place = 1
  )
  SELECT skill, place, ${tallyOf(`cost >= fresh * ${HEAVY_FACTOR}`, `cost - fresh * ${(1 + HEAVY_FACTOR) / 2}`)}
  FROM placed JOIN starts USING (thread) WHERE place > ${SHORTEST_THREAD} GROUP BY ALL ORDER BY place`;

export default {
  id: 'long-thread',
  title: 'Input per turn has grown until a fresh thread with the notes would be cheaper',
  manual: {
    fires: `After a thread's first ${SHORTEST_THREAD} turns, half or more take ${HEAVY_FACTOR} times the input of a fresh start, with cached input counted at a tenth.`,
    fix: "It sets the skill's `freshThreadAfterTurns`. The estimate counts the input above twice a fresh start.",
    rejectIf: 'the work depends on details that the notes do not hold',
  },
  severity: 'medium',
  needs: ['tokens'],
  measure: 'inputTokens',
  testsRates: true,
  async find({ sql, config, risk }) {
    const places = (await sql<SkillTally & { place: number }>(BY_PLACE)).filter(canHaveSettings);
    const skills = [...new Set(places.map(({ skill }) => skill))];
    return skills.flatMap((skill) => {
      const own = places.filter((place) => place.skill === skill);
      const starts = own.filter(({ turns, total }) => turns * 2 >= total);
      for (const { place } of starts) {
        const tally = sumOf(own.filter((later) => later.place >= place));
        if (tally.turns * 2 < tally.total || !isExcessive(tally, THRESHOLD, risk / skills.length)) continue;
        const after = place - 1;
        const configured =
          skillSettings(config.settings, skill).freshThreadAfterTurns ?? config.settings.freshThreadAfterTurns;
        if (configured !== undefined && configured <= after) return [];
        return {
          subject: skill,
          skill,
          title: `Start a fresh ${skill ? `${skill} ` : ''}thread after ${count(after, 'turn')}`,
          evidence: `From turn ${place} of a thread on, ${share(tally)} took at least ${HEAVY_FACTOR} times the input of a fresh start, with cached input counted at a tenth.`,
          ...measuredBy(tally),
          spared: { agent: 'codex', weight: WEIGHTS.codex.input },
          fix: { changes: [setting(config, 'freshThreadAfterTurns', after, skill)] },
        };
      }
      return [];
    });
  },
} satisfies Rule;
