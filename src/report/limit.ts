import type { Limit } from '../analyze/limits.ts';
import { oneLine, percent } from '../system/text.ts';
import { formatDuration, HOUR_MS } from '../system/time.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';

/** An older reading is shown with its age. */
const FRESH_MS = HOUR_MS;

/** "Codex weekly". */
export function limitLabel({ agent, name, limit }: Limit): string {
  return oneLine(`${AGENT_LABELS[agent]} ${name}${limit ? ` (${limit})` : ''}`);
}

/** "91% used, runs out in 12h at this pace, resets in 2d". */
export function limitState(limit: Limit, now: number): string {
  const { usedPercent, ageMs, resetsAt, hasReset, projectedPercent, runsOutAt } = limit;
  if (hasReset) return `reset since it was read, ${formatDuration(ageMs)} ago`;
  const inTime = (time: string): string => `in ${formatDuration(Math.max(0, Date.parse(time) - now))}`;
  const used = `${percent(usedPercent / 100)} used${ageMs > FRESH_MS ? ` ${formatDuration(ageMs)} ago` : ''}`;
  const pace = runsOutAt ? `runs out ${inTime(runsOutAt)} at this pace` : `on pace for ${projectedPercent}%`;
  const hasForecast = projectedPercent !== null && usedPercent < 100;
  return [used, hasForecast && pace, resetsAt && `resets ${inTime(resetsAt)}`].filter(Boolean).join(', ');
}
