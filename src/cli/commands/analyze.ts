import type { Command } from 'commander';
import type { Filter } from '../../analyze/slice.ts';
import type { WindowOptions } from '../../analyze/window.ts';
import { rememberShown } from '../../improve/decisions/choose.ts';
import { buildReport, type Report } from '../../improve/report.ts';
import { REPORT_FORMATS, type ReportFormat } from '../../report/render.ts';
import { tandemPath } from '../../system/home.ts';
import { timeInFileName } from '../../system/time.ts';
import { AGENTS } from '../../system/vocabulary.ts';
import { writeText } from '../../system/write.ts';
import { type ImportFirstOptions, importFirst, noImportOption } from '../import-first.ts';
import { choiceOption, filled, formatOption, projectFolder } from '../options.ts';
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
  const unstored = exports ? undefined : await importFirst(options);
  const withDetail = save || format === 'html';
  const report = await withProgress((onProgress) =>
    buildReport({ ...options, exports, unstored, withDetail, onProgress }),
  );
  const warning = exports ? undefined : rememberShown(report);
  if (warning) printNotice(warning);
  if (format === 'json') printJson(report);
  else print(await REPORT_FORMATS[format].render(report));
  if (save) await saveReport(report);
}

export default function analyze(command: Command): void {
  addWindowOptions(command)
    .description('show where your use goes, and rank what is worth changing')
    .option('--project <folder>', 'only this repository or folder, by path or by name', projectFolder)
    .option('--skill <name>', 'only turns of this skill', filled)
    .addOption(choiceOption('--agent <agent>', "only this agent's use", AGENTS))
    .option('--from <files...>', 'analyse these exports together, in place of your own log')
    .addOption(noImportOption())
    .addOption(formatOption(Object.keys(REPORT_FORMATS)))
    .option('--save', 'also keep the report under reports/, as Markdown, JSON and HTML')
    .action(run);
}
