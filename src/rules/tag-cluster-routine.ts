import { count } from '../system/text.ts';
import type { Rule } from './rule.ts';
import { blankRoutine } from './shared/fixes.ts';

const FLOOR = 5;

/** A tag is any text, and a routine's name is a file name. */
function routineName(tag: string): string {
  const words = tag.match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? ['tagged'];
  return [...words.join('-')].slice(0, 50).join('');
}

export default {
  id: 'tag-cluster-routine',
  title: 'Many threads share a tag',
  manual: {
    fires: `At least ${FLOOR} threads have one tag, and no routine has that name.`,
    fix: 'It creates a blank routine for you to fill in.',
    rejectIf: 'the tag names a project, and not a kind of work',
  },
  severity: 'low',
  needs: ['threads'],
  measure: null,
  async find({ sql, routines, now, appliedAt }) {
    const clusters = await sql<{ tag: string; threads: number }>(
      `SELECT tag, count(DISTINCT threadId) AS threads
       FROM (SELECT threadId, unnest(tags) AS tag FROM threads WHERE coalesce(epoch_ms(createdAt), 0) BETWEEN $appliedAt AND $now)
       WHERE tag <> '' GROUP BY tag HAVING threads >= ${FLOOR}`,
      { now, appliedAt },
    );
    return clusters
      .filter(({ tag }) => !routines.some((made) => made.tag === tag || made.name === routineName(tag)))
      .map(({ tag, threads }) => ({
        subject: tag,
        title: `Make a routine for the work tagged "${tag}"`,
        evidence: `${count(threads, 'thread')} have this tag.`,
        sample: { size: threads, unit: 'thread' },
        fix: blankRoutine({ name: routineName(tag), tag }),
      }));
  },
} satisfies Rule;
