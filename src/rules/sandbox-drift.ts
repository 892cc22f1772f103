import type { Config } from '../config/store.ts';
import { SANDBOXES } from '../system/vocabulary.ts';
import type { Diagnosis, Rule, RuleContext } from './rule.ts';
import { setting } from './shared/fixes.ts';
import { measuredBy, share, type Tally, tallyOf } from './shared/tally.ts';

const NO_TOKENS = 'NULL::BIGINT';
const FULL = `sandbox = 'danger-full-access'`;
const rights = (sandbox: string): string => `list_position(['${SANDBOXES.join("', '")}'], ${sandbox})`;

async function widened({ sql, config }: RuleContext): Promise<Diagnosis[]> {
  if (config.settings.lockSandbox) return [];
  // The catalog knows how a thread began when its first turn is not in the window.
  const [tally] = await sql<Tally & { example: string }>(
    `WITH sandboxed AS NOT MATERIALIZED (
       SELECT threadId, origin, ts, ${rights('turn.sandbox')} AS rights,
         ${rights('CASE WHEN newThread THEN turn.sandbox ELSE coalesce(threads.sandbox, turn.sandbox) END')} AS rightsIfFirst
       FROM delegations turn LEFT JOIN threads USING (threadId)
       WHERE turn.agent = 'codex' AND threadId IS NOT NULL AND turn.sandbox IS NOT NULL
     ), mixed AS (
       SELECT threadId FROM sandboxed GROUP BY threadId HAVING max(rights) > min(rightsIfFirst)
     ), compared AS (
       SELECT *, rights > first(rightsIfFirst) OVER (PARTITION BY threadId ORDER BY ts) AS isWider
       FROM sandboxed SEMI JOIN mixed USING (threadId)
     )
     SELECT * REPLACE ((SELECT count(*) FROM sandboxed) AS total)
     FROM (SELECT ${tallyOf('isWider', NO_TOKENS)}, arg_max(threadId, ts) FILTER (isWider) AS example FROM compared)`,
  );
  if (!tally?.turns) return [];
  return [
    {
      subject: 'widened',
      title: 'Keep each thread to the sandbox that it began with',
      evidence: `${share(tally)} ran with more rights than their thread began with. The latest was on ${tally.example}.`,
      ...measuredBy(tally),
      fix: { changes: [setting(config, 'lockSandbox', true)] },
    },
  ];
}

function fullAccessRemedy(config: Config, tally: Tally, byShell: number): Pick<Diagnosis, 'title' | 'fix'> | undefined {
  if (config.settings.maxSandbox === 'danger-full-access') {
    return { title: 'Stop allowing full access', fix: { changes: [setting(config, 'maxSandbox', 'workspace-write')] } };
  }
  if (byShell > 0 && !config.settings.bridgeOnly) {
    return {
      title: 'Send every delegation through the bridge, which refuses full access',
      fix: { changes: [setting(config, 'bridgeOnly', true)] },
    };
  }
  // Turns that the cap or the gate would refuse today are from before they were set.
  if (tally.foreignTurns === byShell) return undefined;
  const step = `Tandem refuses full access, so something else ran these turns. "tandem doctor" shows other Codex servers.`;
  return { title: 'Find what runs Codex with full access', fix: { changes: [], step } };
}

async function fullAccess({ sql, config }: RuleContext): Promise<Diagnosis[]> {
  const [tally] = await sql<Tally & { byShell: number }>(
    `SELECT ${tallyOf(FULL, NO_TOKENS)}, count(*) FILTER (${FULL} AND origin IN ('shell', 'plugin')) AS byShell
     FROM delegations WHERE agent = 'codex' AND sandbox IS NOT NULL`,
  );
  if (!tally?.turns) return [];
  const remedy = fullAccessRemedy(config, tally, tally.byShell);
  const evidence = `${share(tally)} ran with full access, outside any sandbox.`;
  return remedy ? [{ subject: 'full-access', evidence, ...measuredBy(tally), ...remedy }] : [];
}

export default {
  id: 'sandbox-drift',
  title: 'A thread ran with more rights than it began with, or with full access',
  manual: {
    fires: 'One delegated turn is enough.',
    fix: 'For `widened` it sets `lockSandbox`, and for `full-access` it lowers `maxSandbox` or sets `bridgeOnly`.',
    rejectIf: 'you review and then fix in one thread on purpose, or Codex runs in a container',
  },
  severity: 'high',
  needs: ['sandboxes'],
  measure: 'excessRights',
  find: async (context) => [...(await fullAccess(context)), ...(await widened(context))],
} satisfies Rule;
