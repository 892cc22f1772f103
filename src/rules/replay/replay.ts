import { type ContextBill, replayContext } from './context.ts';
import { type Fixes, NO_FIXES } from './fixes.ts';
import type { Recording } from './recording.ts';

/** The recording's time is cut into this many equal parts, which is enough to draw a curve. */
export const PERIODS = 40;

/** What a recording comes to under some fixes. */
export interface Bill extends ContextBill {
  /** In the order of the recording's contexts. */
  usdByContext: number[];
  usdByPeriod: Float64Array;
}

/** With no fixes, the bill is what the requests really cost. */
export function replay(recording: Recording, fixes: Fixes): Bill {
  const usdByPeriod = new Float64Array(PERIODS);
  const all = { ...NO_FIXES, ...fixes };
  const bills = recording.contexts.map((context) => replayContext(recording, context, all, usdByPeriod));
  const total = (figure: keyof ContextBill): number => bills.reduce((sum, bill) => sum + bill[figure], 0);
  const usdByContext = bills.map(({ usd }) => usd);
  return { usd: total('usd'), tokens: total('tokens'), changed: total('changed'), usdByContext, usdByPeriod };
}
