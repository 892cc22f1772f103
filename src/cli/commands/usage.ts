import { type Command, InvalidArgumentError, Option } from 'commander';
import { breakDown, KEY_NAMES, type Key } from '../../analyze/breakdown.ts';
import type { WindowOptions } from '../../analyze/window.ts';
import { readConfig } from '../../config/store.ts';
import { breakdownCsv, breakdownText } from '../../report/breakdown.ts';
import { afterImport, type ImportFirstOptions, noImportOption } from '../import-first.ts';
import { addFilterOptions, commaList, formatOption, time, wholeNumber } from '../options.ts';
import { type Format, print, printAs } from '../output.ts';
import { withProgress } from '../progress.ts';

interface Options extends WindowOptions, ImportFirstOptions {
  by: Key[];
  format: Format | 'csv';
  from?: string[];
}

function keys(text: string): Key[] {
  const names = new Set(commaList(text.toLowerCase()));
  const known = [...names].flatMap((name) => KEY_NAMES.filter((key) => key === name));
  if (known.length === names.size && [1, 2].includes(known.length)) return known;
  throw new InvalidArgumentError(`Give one or two of ${KEY_NAMES.join(', ')}.`);
}

async function run({ by, format, from: exports, ...options }: Options): Promise<void> {
  const breakdown = await afterImport({ ...options, import: options.import && !exports }, (unstored) =>
    withProgress((onProgress) => breakDown(by, { ...options, exports, unstored, onProgress }, readConfig().settings)),
  );
  if (format === 'csv') print(breakdownCsv(breakdown));
  else printAs(format, breakdown, breakdownText);
}

export default function usage(command: Command): void {
  command
    .description('show tokens and cost by day, project, model and more')
    .addOption(
      new Option('--by <keys>', `one or two of: ${KEY_NAMES.join(', ')}`).argParser(keys).default(['day'], 'day'),
    )
    .option('--days <days>', 'only this many days back, instead of all time', wholeNumber(1))
    .option('--until <time>', 'the end of the window', (text) => time(text).getTime());
  addFilterOptions(command)
    .addOption(noImportOption())
    .addOption(formatOption(['text', 'json', 'csv']))
    .action(run);
}
