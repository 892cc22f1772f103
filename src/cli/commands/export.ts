import { createReadStream, createWriteStream, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Command, InvalidArgumentError } from 'commander';
import {
  EXPORT_FORMATS,
  type ExportFormat,
  type ExportOptions,
  exportTable,
  PRIVATE_PARTS,
  type PrivatePart,
} from '../../analyze/export.ts';
import { EXPORT_TABLES } from '../../analyze/tables/export-columns.ts';
import { describeSkipped } from '../../report/sections/gaps.ts';
import { hasCode, UserError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { createFile, replaceFile } from '../../system/write.ts';
import { type ImportFirstOptions, importFirst, noImportOption } from '../import-first.ts';
import { choiceOption, commaList, time, wholeNumber } from '../options.ts';
import { print, printNotice } from '../output.ts';

interface Options extends Partial<ExportOptions>, ImportFirstOptions {
  output?: string;
  force?: boolean;
}

function privateParts(text: string, earlier: PrivatePart[] = []): PrivatePart[] {
  const parts = commaList(text).map((name) => {
    const part = PRIVATE_PARTS.find((known) => known === name);
    if (!part) throw new InvalidArgumentError(`Choose among ${PRIVATE_PARTS.join(', ')}.`);
    return part;
  });
  return [...earlier, ...parts];
}

function formatOf({ format, output = '' }: Options): ExportFormat {
  return format ?? EXPORT_FORMATS.find((name) => extname(output).toLowerCase() === `.${name}`) ?? 'jsonl';
}

async function save(draft: string, output: string, force?: boolean): Promise<void> {
  const isStream = statSync(output, { throwIfNoEntry: false })?.isFile() === false;
  if (force && isStream) await pipeline(createReadStream(draft), createWriteStream(output));
  else if (force) replaceFile(output, { copyOf: draft });
  else if (!createFile(output, { copyOf: draft })) {
    throw new UserError(`${output} already exists.`, 'Choose another name, or add --force to replace it.');
  }
}

async function send(draft: string): Promise<void> {
  if (process.stdout.isTTY) return print(readFileSync(draft, 'utf8'));
  await pipeline(createReadStream(draft), process.stdout).catch((error: unknown) => {
    if (!hasCode(error, 'EPIPE')) throw error;
  });
}

async function run(options: Options): Promise<void> {
  const output = options.output === '-' ? undefined : options.output;
  const format = formatOf(options);
  if (format === 'parquet' && !output && process.stdout.isTTY) {
    throw new UserError('Parquet is not text, and this is a terminal.', 'Add --output turns.parquet.');
  }
  const unstored = await importFirst(options);
  const folder = mkdtempSync(join(tmpdir(), 'tandem-export-'));
  try {
    const draft = join(folder, 'turns');
    const { rows, skipped } = await exportTable(draft, { ...options, format, unstored });
    for (const notice of describeSkipped(skipped)) printNotice(notice);
    if (!output) return await send(draft);
    await save(draft, output, options.force);
    printNotice(`Wrote ${count(rows, options.table === 'requests' ? 'request' : 'turn')} to ${output}`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export default function exportCommand(command: Command): void {
  command
    .description('write the turns or requests out to share, without paths, notes and fingerprints')
    .addOption(choiceOption('--table <table>', 'what to export; by default the turns', EXPORT_TABLES))
    .addOption(choiceOption('--format <format>', "by default the output's extension, else jsonl", EXPORT_FORMATS))
    .option('-o, --output <file>', 'write to this file instead of stdout')
    .option('--force', 'replace the file if it exists')
    .option('--include <parts>', `also export some of: ${PRIVATE_PARTS.join(', ')}`, privateParts)
    .option('--days <days>', 'only this many days back, instead of all time', wholeNumber(1))
    .option('--until <time>', 'only turns that had ended by this time', (text) => time(text).getTime())
    .addOption(noImportOption())
    .action(run);
}
