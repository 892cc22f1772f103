import { SECOND_MS, steadyNow } from '../system/time.ts';

export interface Progress {
  step: string;
  done: number;
  total: number;
}

const QUIET_MS = SECOND_MS / 2;
const REDRAW_MS = 100;
const PLAIN_LINE_MS = 5 * SECOND_MS;
const CLEAR_LINE = '\r\x1b[K';

/** Shows on stderr how far slow work has come: one line that a terminal redraws, or elsewhere a line now and then. */
export async function withProgress<T>(work: (onProgress: (progress: Progress) => void) => Promise<T>): Promise<T> {
  const redraws = process.stderr.isTTY && process.env.TERM !== 'dumb';
  let nextAt = steadyNow() + (redraws ? QUIET_MS : PLAIN_LINE_MS);
  let isShown = false;
  try {
    return await work(({ step, done, total }) => {
      if (steadyNow() < nextAt) return;
      const line = `${step}: ${Math.floor((100 * done) / total)}%`;
      process.stderr.write(redraws ? `${CLEAR_LINE}${line}` : `${line}\n`);
      nextAt = steadyNow() + (redraws ? REDRAW_MS : PLAIN_LINE_MS);
      isShown = true;
    });
  } finally {
    if (isShown && redraws) process.stderr.write(CLEAR_LINE);
  }
}
