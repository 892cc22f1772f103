import type { Limit } from '../analyze/limits.ts';
import { printable, roughly, truncate } from '../system/text.ts';
import { formatDuration, HOUR_MS, isRecent, SECOND_MS } from '../system/time.ts';
import type { ColdPrompt } from './cold-prompt.ts';
import type { TodaysCost } from './spending.ts';

export interface StatusLine {
  /** What the user's own status line printed. */
  wrapped?: string;
  sessionCostUsd?: number;
  today?: TodaysCost;
  contextPercent?: number;
  /** Present once a request costs several times what one of a fresh session does. */
  timesFresh?: number;
  /** Present while the cache of a large context is cold, or nearly. */
  coldPrompt?: ColdPrompt;
  limits: Limit[];
}

const SEPARATOR = ' · ';
const USUAL_WIDTH = 80;
/** Claude Code indents the line, and cuts what does not fit. */
const MARGIN = 4;
const NEARLY_SPENT_PERCENT = 90;
const NAMES = { claude: 'Claude', codex: 'Codex' };

const dollars = (usd: number): string => `$${usd.toFixed(2)}`;
const until = (time: string): string => formatDuration(Math.max(SECOND_MS, Date.parse(time) - Date.now()));

/** A "+" says that more may have been spent than the last import saw. */
function describeToday({ costUsd, summedAt = 0 }: TodaysCost): string {
  return `today ${dollars(costUsd)}${isRecent(summedAt, HOUR_MS) ? '' : '+'}`;
}

function describeColdPrompt({ tokens, costUsd, isEstimate, coldAt }: ColdPrompt): string {
  const price = `${isEstimate ? '~' : ''}${dollars(costUsd)}`;
  if (coldAt) return `cache cold in ${until(coldAt)}, then ${price}`;
  return `cache cold: next prompt ${price} (${roughly(tokens)} tokens)`;
}

function describeLimit({ agent, name, usedPercent, runsOutAt, resetsAt }: Limit): string {
  const used = `${NAMES[agent]} ${name} ${Math.round(usedPercent)}%`;
  if (usedPercent >= 100) return resetsAt ? `${used}, resets in ${until(resetsAt)}` : used;
  return runsOutAt ? `${used}, runs out in ${until(runsOutAt)}` : used;
}

/** Each agent's fullest limit, and any other that is about to stop it. */
function nearest(limits: Limit[]): Limit[] {
  const own = limits.filter(({ limit }) => !limit).sort((a, b) => b.usedPercent - a.usedPercent);
  return Object.keys(NAMES).flatMap((wanted) =>
    own
      .filter(({ agent }) => agent === wanted)
      .filter(({ runsOutAt, usedPercent }, rank) => rank === 0 || runsOutAt || usedPercent >= NEARLY_SPENT_PERCENT),
  );
}

/** What does not fit beside the last part goes on a further row. `columns` is the terminal's width. */
export function describeStatusLine(line: StatusLine, columns?: string): string {
  const { wrapped, sessionCostUsd, today, contextPercent, timesFresh, coldPrompt, limits } = line;
  const width = Number(columns) > 2 * MARGIN ? Number(columns) - MARGIN : USUAL_WIDTH;
  const parts = [
    sessionCostUsd !== undefined && `session ${dollars(sessionCostUsd)}`,
    today && describeToday(today),
    contextPercent !== undefined && `context ${Math.round(contextPercent)}%`,
    ...nearest(limits).map(describeLimit),
    timesFresh && `each request ~${timesFresh}× a fresh session's`,
    coldPrompt && describeColdPrompt(coldPrompt),
  ].flatMap((part) => (part ? truncate(part, width) : []));
  const rows = wrapped?.split('\n') ?? [];
  // The user's own line may have colours, which take no room.
  let used = wrapped ? printable(rows.at(-1) ?? '').length : Infinity;
  for (const part of parts) {
    used += SEPARATOR.length + part.length;
    if (used <= width) rows.push(rows.pop() + SEPARATOR + part);
    else {
      rows.push(part);
      used = part.length;
    }
  }
  return rows.join('\n');
}
