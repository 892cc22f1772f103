// The line that a report opens with: what the user's changes have saved, or the harm that one does.
import { format } from 'date-fns/format';
import type { Report } from '../../improve/report.ts';
import type { Saved } from '../../improve/verdicts/verdict.ts';
import { percent } from '../../system/text.ts';
import { type Block, paragraph } from '../blocks.ts';
import { dollars } from '../figures.ts';

/** "Saved about $212 (19%)", or "Lost about $3.10 (2%)". */
export function savedAmount({ costUsd, share }: Saved): string {
  if (Math.abs(share) < 0.0005) return 'Saved nothing';
  return `${costUsd < 0 ? 'Lost' : 'Saved'} about ${dollars(Math.abs(costUsd))} (${percent(Math.abs(share))})`;
}

/** " That includes 34% of a week's Codex limit." */
export function savedOfLimit({ limitShare = 0 }: Pick<Saved, 'limitShare'> = {}): string {
  return Math.abs(limitShare) < 0.005 ? '' : ` That includes ${percent(Math.abs(limitShare))} of a week's Codex limit.`;
}

/** Undefined until a session has begun since a change. */
export function savedLine({ saved, changes }: Pick<Report, 'saved' | 'changes'>): string | undefined {
  const harmful = changes.find(({ state, command }) => state === 'worse' && command);
  if (harmful) return `${harmful.id} has made things worse. Take it back with: ${harmful.command}`;
  const ignored = changes.find(({ state }) => state === 'not-in-force');
  const warning = ignored && `New sessions ignore ${ignored.id}. For the likely cause, run: tandem suggest --history`;
  if (!saved) return warning;
  const ofLimit = savedOfLimit(saved.agents.find(({ agent }) => agent === 'codex'));
  const promised = saved.promised ? `; ${percent(saved.promised)} was promised` : '';
  const amount = `${savedAmount(saved)} since ${format(saved.since, 'd MMMM')}, if the work was the same${promised}.${ofLimit}`;
  return warning ? `${amount} ${warning}` : amount;
}

/** Harm has a section of its own at the top. */
export function savedSection({ saved, changes }: Pick<Report, 'saved' | 'changes'>): Block[] {
  const line = savedLine({ saved, changes: changes.filter(({ state }) => state !== 'worse') });
  return line ? [paragraph(line)] : [];
}
