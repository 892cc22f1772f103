import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type Command, Option } from 'commander';
import type { Filter } from '../../analyze/slice.ts';
import type { WindowOptions } from '../../analyze/window.ts';
import { rememberShown } from '../../improve/decisions/choose.ts';
import type { Report } from '../../improve/report.ts';
import { forTerminal, REPORT_FORMATS, type ReportFormat } from '../../report/render.ts';
import { SHOWN_ROWS } from '../../report/sections/usage.ts';
import { tandemPath } from '../../system/home.ts';
import { timeInFileName } from '../../system/time.ts';
import { writeText } from '../../system/write.ts';
import { afterImport, type ImportFirstOptions, noImportOption } from '../import-first.ts';
import { namedReport } from '../named-report.ts';
import { addFilterOptions, formatOption } from '../options.ts';
import { print, printJson, printNotice } from '../output.ts';
import { withProgress } from '../progress.ts';
import { addWindowOptions } from '../window-options.ts';

interface Options extends Pick<WindowOptions, 'days' | 'until'>, Filter, ImportFirstOptions {
  format: ReportFormat;
  save?: boolean;
  open?: boolean;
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

/** The page is one file that each run replaces, so a reload shows the latest and keeps the view. */
async function openPage(report: Report): Promise<void> {
  const path = tandemPath('reports', 'latest.html');
  writeText(path, await REPORT_FORMATS.html.render(report));
  print(`The page is at ${path}`);
  const opener = process.env.BROWSER || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  // A browser that was not running yet stays for as long as its window.
  const child = spawn(opener, [path], { detached: true, stdio: 'ignore' });
  child.unref();
  await once(child, 'spawn').catch(() =>
    printNotice(`Could not run ${opener}. Open the page yourself, or set BROWSER.`),
  );
}

async function run({ format, save, open, from: exports, ...options }: Options): Promise<void> {
  const withDetail = save || open || format === 'html';
  const { report, names } = await afterImport(
    { ...options, import: options.import && !exports },
    (unstored) =>
      withProgress((onProgress) =>
        namedReport(
          { ...options, exports, unstored, withDetail, withTools: true, onProgress },
          { format: open ? 'html' : format, threads: SHOWN_ROWS },
        ),
      ),
    (named) => named.report,
  );
  const warning = exports ? undefined : rememberShown(report);
  if (warning) printNotice(warning);
  if (open) await openPage(report);
  else if (format === 'json') printJson({ ...report, detail: undefined });
  else print(names ? forTerminal(report, names) : await REPORT_FORMATS[format].render(report));
  if (save) await saveReport(report);
}

export default function analyze(command: Command): void {
  addFilterOptions(addWindowOptions(command))
    .description('show where your use goes, and rank what is worth changing')
    .addOption(noImportOption())
    .addOption(formatOption(Object.keys(REPORT_FORMATS)))
    .addOption(new Option('--open', 'explore the report as a page in your browser').conflicts('format'))
    .option('--save', 'also keep the report under reports/, as Markdown, JSON and HTML')
    .action(run);
}
