import { createReadStream, createWriteStream, existsSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Command, InvalidArgumentError } from 'commander';
import {
  EXPORT_FORMATS,
  type ExportFormat,
  type ExportOptions,
  exportTables,
  PRIVATE_PARTS,
  type PrivatePart,
} from '../../analyze/export.ts';
import { EXPORT_TABLES, type ExportTable } from '../../analyze/tables/export-columns.ts';
import { agentSetting } from '../../improve/agent-settings/read.ts';
import { describeSkipped } from '../../report/sections/gaps.ts';
import { hasCode, UserError } from '../../system/errors.ts';
import { count, oneLine } from '../../system/text.ts';
import { createFile, makePrivateFolder, replaceFile } from '../../system/write.ts';
import { type ImportFirstOptions, importFirst, noImportOption } from '../import-first.ts';
import { choiceOption, commaList, time, wholeNumber } from '../options.ts';
import { print, printNotice } from '../output.ts';

interface Options extends Partial<ExportOptions>, ImportFirstOptions {
  table?: ExportTable;
  output?: string;
  force?: boolean;
}

/** With four bytes a character, a file's name still has room for it. */
const MAX_NAME_CHARS = 50;

function personName(text: string): string {
  const name = oneLine(text).normalize();
  if (/[\p{L}\p{N}]/u.test(name) && name.length <= MAX_NAME_CHARS) return name;
  throw new InvalidArgumentError(`Give a name of up to ${MAX_NAME_CHARS} characters, with a letter or a digit.`);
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

/** A folder that is not there yet is known by its last slash, or with `--as` by having no extension. */
function isFolder(output: string, { as, table }: Options): boolean {
  const stats = statSync(output, { throwIfNoEntry: false });
  return stats ? stats.isDirectory() : /[\\/]$/.test(output) || Boolean(as && !table && !extname(output));
}

/** A folder gets both tables, which is all that `--from` needs. A table with no file goes to stdout. */
function targetsOf(options: Options): { format: ExportFormat; files: Map<ExportTable, string | undefined> } {
  const { as, table, force } = options;
  const output = options.output === '-' ? undefined : options.output;
  if (!output || !isFolder(output, options))
    return { format: formatOf(options), files: new Map([[table ?? 'turns', output]]) };
  if (!as) throw new UserError(`${output} is a folder.`, 'Add --as=NAME to export into it, or name a file.');
  const { format = 'parquet' } = options;
  const stem = as.match(/[\p{L}\p{M}\p{N}_]+/gu)?.join('-');
  const files = (table ? [table] : EXPORT_TABLES).map(
    (name) => [name, join(output, `${stem}.${name}.${format}`)] as const,
  );
  const [, taken] = files.find(([, file]) => existsSync(file)) ?? [];
  if (taken && !force)
    throw new UserError(
      `${taken} already exists.`,
      'Add --force to replace it. If it is from another machine, give this one a subfolder.',
    );
  makePrivateFolder(output);
  return { format, files: new Map(files) };
}

async function run(options: Options): Promise<void> {
  const { format, files } = targetsOf(options);
  if (format === 'parquet' && [...files.values()].includes(undefined) && process.stdout.isTTY) {
    throw new UserError('Parquet is not text, and this is a terminal.', 'Add --output turns.parquet.');
  }
  const unstored = await importFirst(options);
  const drafts = mkdtempSync(join(tmpdir(), 'tandem-export-'));
  try {
    const { rows, skipped } = await exportTables(drafts, [...files.keys()], {
      ...options,
      format,
      unstored,
      agentSetting,
    });
    for (const notice of describeSkipped(skipped)) printNotice(notice);
    for (const [table, file] of files) {
      if (!file) return await send(join(drafts, table));
      await save(join(drafts, table), file, options.force);
      printNotice(`Wrote ${count(rows.get(table) ?? 0, table.slice(0, -1))} to ${file}`);
    }
  } finally {
    rmSync(drafts, { recursive: true, force: true });
  }
}

export default function exportCommand(command: Command): void {
  command
    .description('write the turns or requests out to share, without paths, branches, notes and fingerprints')
    .option('--as <name>', 'whose use this is, for a report on several people', personName)
    .addOption(
      choiceOption('--table <table>', 'what to export; by default the turns, and to a folder both', EXPORT_TABLES),
    )
    .addOption(
      choiceOption(
        '--format <format>',
        "by default the output's extension, parquet in a folder, else jsonl",
        EXPORT_FORMATS,
      ),
    )
    .option('-o, --output <path>', 'write to this file, or with --as into this folder, instead of stdout')
    .option('--force', 'replace the file if it exists')
    .option('--include <parts>', `also export some of: ${PRIVATE_PARTS.join(', ')}`, privateParts)
    .option('--days <days>', 'only this many days back, instead of all time', wholeNumber(1))
    .option('--until <time>', 'only turns that had ended by this time', (text) => time(text).getTime())
    .addOption(noImportOption())
    .action(run);
}
