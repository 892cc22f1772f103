import { fstatSync } from 'node:fs';
import type { Names } from '../analyze/threads/names.ts';
import { currentReport } from '../improve/kept-report.ts';
import type { Report, ReportOptions } from '../improve/report.ts';

/** The report, and for text that is only shown, the names that go with it. `threads` is how many of the costliest are shown. */
export async function namedReport(
  options: ReportOptions,
  { format, threads = 0 }: { format: string; threads?: number },
): Promise<{ report: Report; names?: Names }> {
  // Text that is redirected to a file is a saved report, and a team's histories are not on this machine.
  if (format !== 'text' || options.exports || fstatSync(process.stdout.fd).isFile())
    return { report: await currentReport(options) };
  const { namesFor } = await import('../analyze/threads/names.ts');
  let names: Names | undefined;
  const report = await currentReport({
    ...options,
    async inspect({ candidates, usage }, window) {
      names = await namesFor(window, candidates, usage.threads.slice(0, threads));
    },
  });
  return { report, names };
}
