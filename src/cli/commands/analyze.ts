import type { Command } from 'commander';
import type { WindowOptions } from '../../analyze/window.ts';
import { buildReport, type Report } from '../../improve/report.ts';
import { rememberShown } from '../../improve/shown.ts';
import { REPORT_FORMATS, type ReportFormat } from '../../report/render.ts';
import { writeText } from '../../system/files.ts';
import { tandemPath } from '../../system/paths.ts';
import { fileStamp } from '../../system/time.ts';
import { formatOption } from '../options.ts';
import { print, printJson, printNotice } from '../output.ts';
import { addWindowOptions } from '../window-options.ts';

interface Options extends WindowOptions {
  format: ReportFormat;
  save?: boolean;
}

function saveReport(report: Report): void {
  const stamp = fileStamp();
  for (const { extension, render } of [REPORT_FORMATS.markdown, REPORT_FORMATS.json]) {
    const path = tandemPath('reports', `${stamp}.${extension}`);
    writeText(path, `${render(report)}\n`);
    printNotice(`Saved ${path}`);
  }
}

export default function analyze(command: Command): void {
  addWindowOptions(command)
    .description('summarise the log, and rank what is worth changing')
    .addOption(formatOption(Object.keys(REPORT_FORMATS)))
    .option('--save', 'also keep the report under reports/, as Markdown and JSON')
    .action(async ({ format, save, ...window }: Options) => {
      const report = await buildReport(window);
      rememberShown(report.candidates);
      if (format === 'json') printJson(report);
      else print(REPORT_FORMATS[format].render(report));
      if (save) saveReport(report);
    });
}
