import type { Command } from 'commander';
import type { Filter } from '../../analyze/slice.ts';
import type { WindowOptions } from '../../analyze/window.ts';
import { rememberShown } from '../../improve/decisions/choose.ts';
import { currentReport } from '../../improve/kept-report.ts';
import type { Report } from '../../improve/report.ts';
import { REPORT_FORMATS, type ReportFormat } from '../../report/render.ts';
import { tandemPath } from '../../system/home.ts';
import { timeInFileName } from '../../system/time.ts';
import { writeText } from '../../system/write.ts';
import { type ImportFirstOptions, importFirst, neededFrom, noImportOption } from '../import-first.ts';
import { addFilterOptions, formatOption } from '../options.ts';
import { print, printJson, printNotice } from '../output.ts';
import { withProgress } from '../progress.ts';
import { addWindowOptions } from '../window-options.ts';

interface Options extends Pick<WindowOptions, 'days' | 'until'>, Filter, ImportFirstOptions {
  format: ReportFormat;
  save?: boolean;
  from?: string[];
}

async function saveReport(report: Report): Promise<void> {
  const stamp = timeInFileName();
  for (const { extension, render } of [REPORT_FORMATS.markdown, REPORT_FORMATS.json, REPORT_FORMATS.html]) {
    const path = tandemPath('reports', `${stamp}.${extension}`);
    writeText(path, `${await render(report)}\n`);
    printNotice(`Saved ${path}`);
  }
}

async function run({ format, save, from: exports, ...options }: Options): Promise<void> {
  const unstored = exports ? undefined : await importFirst(options, neededFrom(options));
  const withDetail = save || format === 'html';
  const report = await withProgress((onProgress) =>
    currentReport({ ...options, exports, unstored, withDetail, onProgress }),
  );
  const warning = exports ? undefined : rememberShown(report);
  if (warning) printNotice(warning);
  if (format === 'json') printJson(report);
  else print(await REPORT_FORMATS[format].render(report));
  if (save) await saveReport(report);
}

export default function analyze(command: Command): void {
  addFilterOptions(addWindowOptions(command))
    .description('show where your use goes, and rank what is worth changing')
    .addOption(noImportOption())
    .addOption(formatOption(Object.keys(REPORT_FORMATS)))
    .option('--save', 'also keep the report under reports/, as Markdown, JSON and HTML')
    .action(run);
}
