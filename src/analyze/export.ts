import { join } from 'node:path';
import type { Unstored } from '../import/summary.ts';
import type { RuleContext } from '../rules/rule.ts';
import { describeError, WriteError } from '../system/errors.ts';
import { DAY_MS, type Span } from '../system/time.ts';
import { WEIGHT } from './cost/kinds.ts';
import { loadPricing } from './cost/pricing.ts';
import { priced, priceUses } from './cost/uses.ts';
import type { COLUMNS } from './tables/columns.ts';
import { type Database, openDatabase, sqlDuring, sqlText } from './tables/database.ts';
import { type ExportTable, LAYOUTS } from './tables/export-columns.ts';
import { settingsCell } from './tables/export-settings.ts';
import type { SkippedLine } from './tables/lines.ts';
import { loadRequests, loadTurns } from './tables/log-tables.ts';
import type { RequestColumn } from './tables/request-rows.ts';

type ColumnName = keyof typeof COLUMNS | RequestColumn;

const COPY_OPTIONS = {
  jsonl: 'FORMAT json',
  json: 'FORMAT json, ARRAY true',
  // Quotes keep a cell whole in a spreadsheet that splits at semicolons too.
  csv: 'FORMAT csv, HEADER true, FORCE_QUOTE *',
  parquet: 'FORMAT parquet, COMPRESSION zstd',
};
export type ExportFormat = keyof typeof COPY_OPTIONS;
export const EXPORT_FORMATS = Object.keys(COPY_OPTIONS) as ExportFormat[];

/** What an export leaves out unless asked. */
const PRIVATE = {
  paths: ['cwd', 'project', 'branch'],
  notes: ['notes'],
  fingerprints: ['fingerprint'],
} satisfies Record<string, ColumnName[]>;
const MODEL_FOLDER = String.raw`^([/\\~.]|\w:[/\\]).*[/\\]`;
export type PrivatePart = keyof typeof PRIVATE;
export const PRIVATE_PARTS = Object.keys(PRIVATE) as PrivatePart[];

export interface ExportOptions {
  format: ExportFormat;
  include?: PrivatePart[];
  days?: number;
  until?: number;
  /** Fills the column `person`. */
  as?: string;
  /** Reads the settings that go with a name. */
  agentSetting: RuleContext['agentSetting'];
  unstored?: Unstored;
}

/** A turn with no id of its own gets one that every export of it shares. Equal turns are numbered apart. */
const IDENTITY = 'ts, threadId, skill, tool';
const ROW_ID = `CASE WHEN turnId IS NULL AND toolUseId IS NULL
  THEN 'row-' || md5(json_array(${IDENTITY}, row_number() OVER (PARTITION BY ${IDENTITY}, turnId, toolUseId
    ORDER BY outcome, elapsedMs, promptChars, responseChars))) END`;

function cell(name: string, type: string, format: ExportFormat): string {
  if (type === 'TIMESTAMP' && format !== 'parquet') return `strftime(${name}, '%Y-%m-%dT%H:%M:%S.%gZ')`;
  if (format !== 'csv') return name;
  // A spreadsheet runs a cell that begins like a formula. An apostrophe gets one too, so that it can be undone.
  if (type === 'VARCHAR') return `regexp_replace(${name}, ${sqlText("^([\\s=+@'-])")}, ${sqlText("'\\1")})`;
  return type.endsWith('[]') ? `to_json(${name})` : name;
}

function selectExported(
  table: ExportTable,
  { format, include = [], as, agentSetting }: ExportOptions,
  span: Span,
): string {
  const hidden: string[] = PRIVATE_PARTS.filter((part) => !include.includes(part)).flatMap((part) => PRIVATE[part]);
  // A local server can know a model by its file's path.
  const source = (name: string): string =>
    name === 'model' && !include.includes('paths') ? `regexp_replace(model, ${sqlText(MODEL_FOLDER)}, '')` : name;
  if (!as) hidden.push('person', 'agentSettings');
  const computed: Record<string, string> = { rowId: ROW_ID, agentSettings: as ? settingsCell(agentSetting) : '' };
  const rows = (name: string): string => `SELECT * REPLACE (${sqlText(as ?? '')} AS person) FROM ${name}`;
  const cells = Object.entries(LAYOUTS[table].columns).flatMap(([name, type]) =>
    hidden.includes(name) ? [] : `${computed[name] ?? cell(source(name), type, format)} AS ${name}`,
  );
  if (table === 'requests')
    return `SELECT ${cells} FROM (SELECT *, ${WEIGHT} AS weight FROM (${rows(priced('all_requests'))})) r WHERE ${sqlDuring(span)} ORDER BY r.ts, r.contextId, r.seq`;
  return `SELECT ${cells} FROM (${rows('logged_turns')}) t WHERE ${sqlDuring(span)} ORDER BY t.ts, t.turnId, t.toolUseId, rowId`;
}

async function loadExported(
  database: Database,
  hasRequests: boolean,
  { unstored }: ExportOptions,
  span: Span,
): Promise<SkippedLine[]> {
  // A request's turn can end after the span does.
  const turnSpan = hasRequests ? { ...span, to: Infinity } : span;
  const skipped = await loadTurns(database, { span: turnSpan, unstored });
  if (!hasRequests) return skipped;
  const skippedRequests = await loadRequests(database, { span, unstored });
  await priceUses(database, loadPricing(), Date.now());
  return [...skipped, ...skippedRequests];
}

async function copy({ sql }: Database, select: string, path: string, format: ExportFormat): Promise<number> {
  const [copied] = await sql<{ Count: number }>(`COPY (${select}) TO ${sqlText(path)} (${COPY_OPTIONS[format]})`).catch(
    (error: unknown) => {
      if (!describeError(error).startsWith('IO Error')) throw error;
      throw new WriteError(
        `The export could not be written: ${describeError(error)}.`,
        'Make room there, or set TMPDIR to another folder.',
      );
    },
  );
  return copied?.Count ?? 0;
}

/** Writes each turn or request once, oldest first, to a new file in the folder that is named after its table. */
export async function exportTables(
  folder: string,
  tables: readonly ExportTable[],
  options: ExportOptions,
): Promise<{ rows: Map<ExportTable, number>; skipped: SkippedLine[] }> {
  const { format, days, until } = options;
  const from = days === undefined ? 0 : Math.max(0, (until ?? Date.now()) - days * DAY_MS);
  const span = { from, to: until ?? Infinity };
  const database = await openDatabase();
  try {
    const skipped = await loadExported(database, tables.includes('requests'), options, span);
    const rows = new Map<ExportTable, number>();
    for (const table of tables)
      rows.set(table, await copy(database, selectExported(table, options, span), join(folder, table), format));
    return { rows, skipped };
  } finally {
    database.close();
  }
}
