import { IS_CUT_SHORT } from '../log/row.ts';
import { count } from '../system/text.ts';
import type { Rule } from './rule.ts';
import { blankRoutine } from './shared/fixes.ts';

const FLOOR = 8;

interface Repeat {
  fingerprint: string;
  threads: number;
  skill: string | null;
  latest: string | null;
}

export default {
  id: 'routine-candidate',
  title: 'One prompt starts many threads',
  manual: {
    fires: `At least ${FLOOR} threads began with the same prompt, apart from case and spacing.`,
    fix: 'It creates a blank routine. Tandem never stored the prompt, so you write it in.',
    rejectIf: 'a script or a skill already sends the prompt',
  },
  severity: 'low',
  needs: ['fingerprints'],
  measure: null,
  async find({ sql, routines }) {
    // Failed turns are left out because their prompts get retried, and reviews because Tandem wrote their prompts.
    const repeats = await sql<Repeat>(
      `WITH starts AS NOT MATERIALIZED (
         FROM delegations WHERE agent = 'codex' AND newThread AND verdict IS NULL AND NOT ${IS_CUT_SHORT}
       ), repeated AS (SELECT fingerprint FROM starts GROUP BY fingerprint HAVING count(*) >= ${FLOOR})
       SELECT fingerprint, count(*) AS threads, mode(skill) AS skill, arg_max(threadId, ts) AS latest
       FROM starts SEMI JOIN repeated USING (fingerprint) WHERE regexp_full_match(fingerprint, '\\w+') GROUP BY fingerprint`,
    );
    return repeats.flatMap(({ fingerprint, threads, skill, latest }) => {
      const subject = fingerprint.slice(0, 8);
      const name = `prompt-${subject}`;
      if (routines.some((made) => made.fingerprint === fingerprint || [name, skill].includes(made.name))) return [];
      const example = latest ? ` The latest is ${latest}.` : '';
      return {
        subject,
        title: `Make a routine of a repeated ${skill ? `${skill} ` : ''}prompt`,
        evidence: `${count(threads, 'thread')} began with the same prompt.${example}`,
        sample: { size: threads, unit: 'thread' },
        toll: { turns: threads, foreignTurns: 0, tokens: null },
        fix: blankRoutine({ name, fingerprint }),
      };
    });
  },
} satisfies Rule;
