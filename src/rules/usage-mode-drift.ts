import { count } from '../system/text.ts';
import { DAY_MS } from '../system/time.ts';
import type { Diagnosis, Rule, RuleContext } from './rule.ts';
import { setting } from './shared/fixes.ts';
import { measuredBy, type Tally, tallyOf } from './shared/tally.ts';

const IDLE_DAYS = 3;

async function leaksThroughGate({ sql, config }: RuleContext): Promise<Diagnosis[]> {
  const setAt = Date.parse(config.usageModeSetAt ?? '') || 0;
  // A row that records another usage mode was written before the mode became `none`, even if it is dated later.
  const leaked = `epoch_ms(coalesce(startedAt, ts)) > $setAt AND coalesce(usageMode, 'none') = 'none'`;
  const [tally] = await sql<Tally>(`SELECT ${tallyOf(leaked)} FROM delegations WHERE agent = 'codex'`, { setAt });
  if (!tally?.turns) return [];
  return [
    {
      subject: 'none',
      title: 'Repair the gate',
      evidence: `The usage mode is none, yet ${count(tally.turns, 'turn')} went to Codex after it was set.`,
      ...measuredBy(tally),
      fix: { changes: [], repairsSetup: true },
    },
  ];
}

async function idleAtMax({ sql, config, now, appliedAt }: RuleContext): Promise<Diagnosis[]> {
  const idleFrom = now - IDLE_DAYS * DAY_MS;
  if (Math.max(Date.parse(config.usageModeSetAt ?? '') || 0, appliedAt) > idleFrom) return [];
  const [tally] = await sql<Tally>(
    `SELECT ${tallyOf('epoch_ms(ts) > $idleFrom')} FROM last_week WHERE agent = 'codex' AND origin <> 'direct'`,
    { idleFrom },
  );
  if (!tally || tally.turns > 0) return [];
  return [
    {
      subject: 'max',
      severity: 'low',
      title: 'Go back to the usage mode synergy',
      evidence: `The usage mode is max, yet nothing went to Codex in the last ${IDLE_DAYS} days.`,
      sample: { size: tally.total, unit: 'turn' },
      fix: { changes: [setting(config, 'usageMode', 'synergy')] },
    },
  ];
}

export default {
  id: 'usage-mode-drift',
  title: 'The use of Codex does not match the usage mode',
  manual: {
    fires: `A delegation ran in the mode \`none\`, or none ran for ${IDLE_DAYS} days in the mode \`max\`, which has low severity.`,
    fix: 'It installs the gate again, or goes back to `synergy`.',
    rejectIf: 'you were away, or a session from before the change made the calls',
  },
  severity: 'high',
  needs: ['logging'],
  measure: null,
  async find(context) {
    const { usageMode } = context.config.settings;
    if (usageMode === 'none') return leaksThroughGate(context);
    return usageMode === 'max' ? idleAtMax(context) : [];
  },
} satisfies Rule;
