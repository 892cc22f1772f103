import { replayContext } from './context.ts';
import type { Fixes } from './fixes.ts';
import type { Recording } from './recording.ts';

/** The recording's time is cut into this many equal parts, which is enough to draw a curve. */
export const PERIODS = 40;

/** What a recording comes to under some fixes. */
export interface Bill {
  usd: number;
  tokens: number;
  /** The requests at which a fix stepped in. */
  changed: number;
  /** In the order of the recording's contexts. */
  usdByContext: Float64Array;
  usdByPeriod: Float64Array;
}

/** With no fixes, the bill is what the requests really cost. */
export function replay(recording: Recording, fixes: Fixes): Bill {
  const { contexts, from, to } = recording;
  const usdByContext = new Float64Array(contexts.length);
  const usdByPeriod = new Float64Array(PERIODS);
  const bill = { usd: 0, tokens: 0, changed: 0, usdByContext, usdByPeriod };
  const periodMs = (to - from + 1) / PERIODS;
  const charge = (time: number, usd: number, tokens: number, isChanged: boolean): void => {
    const period = Math.floor((time - from) / periodMs);
    usdByPeriod[period] = (usdByPeriod[period] ?? 0) + usd;
    bill.usd += usd;
    bill.tokens += tokens;
    if (isChanged) bill.changed++;
  };
  for (const [index, context] of contexts.entries()) {
    const before = bill.usd;
    replayContext(recording, context, fixes, charge);
    usdByContext[index] = bill.usd - before;
  }
  return bill;
}
