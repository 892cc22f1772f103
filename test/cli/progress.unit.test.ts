import { expect, onTestFinished, test, vi } from 'vitest';
import { withProgress } from '../../src/cli/progress.ts';

/** What stderr shows of work that reports four equal steps. */
async function shown({ isTTY, stepMs }) {
  let text = '';
  const stderr = vi
    .spyOn(process, 'stderr', 'get')
    .mockReturnValue({ isTTY, write: (more) => (text += more) } as never);
  vi.stubEnv('TERM', 'xterm');
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  await withProgress(async (onProgress) => {
    for (const done of [1, 2, 3, 4]) {
      vi.advanceTimersByTime(stepMs);
      onProgress({ step: 'Reading', done, total: 4 });
    }
  });
  stderr.mockRestore();
  return text;
}

test('quick work shows no progress', async () => {
  expect(await shown({ isTTY: true, stepMs: 50 })).toBe('');
});

test('a terminal gets one line that is redrawn, then cleared', async () => {
  const text = await shown({ isTTY: true, stepMs: 300 });
  expect(text.split('\r\x1b[K')).toEqual(['', 'Reading: 50%', 'Reading: 75%', 'Reading: 100%', '']);
});

test('a pipe gets a plain line now and then', async () => {
  expect(await shown({ isTTY: false, stepMs: 3000 })).toBe('Reading: 50%\nReading: 100%\n');
});
