// The one reader of exports. A file gives exactly what was exported, or is refused with the place at fault.
import { UserError } from '../../system/errors.ts';
import { type Database, sqlText } from './database.ts';
import { type Cells, openCells } from './export-cells.ts';
import { EXPORT_TABLES, type ExportTable, LAYOUTS } from './export-columns.ts';
import type { ExportFile } from './export-files.ts';
import { asRefusal, typedCell, USE_ORIGINAL } from './export-values.ts';

const letters = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

/** `Input tokens` and `input_tokens` both mean `inputTokens`. */
const columnsCalled = (name: string, { columns }: Cells): Cells['columns'] =>
  columns.filter(({ heading }) => letters(heading) === letters(name));

function columnsRead(table: ExportTable): [name: string, type: string][] {
  const { columns, unread } = LAYOUTS[table];
  return Object.entries(columns).filter(([name]) => !unread.includes(name));
}

/** No single column decides, as requests that had lost it would pass for turns. */
function tableOf(cells: Cells): ExportTable {
  const known = (table: ExportTable): number =>
    Object.keys(LAYOUTS[table].columns).flatMap((name) => columnsCalled(name, cells)).length;
  return known('requests') > known('turns') ? 'requests' : 'turns';
}

function checkHeadings(file: string, table: ExportTable, cells: Cells): void {
  const { filled, kept } = LAYOUTS[table];
  const missing = [...filled, ...kept].filter((name) => columnsCalled(name, cells).length === 0);
  if (missing.includes('ts')) {
    throw new UserError(
      `${file} holds no turn or request: its first row does not name the column ts.`,
      `${USE_ORIGINAL}, or remove any rows above the column names.`,
    );
  }
  if (columnsCalled('observer', cells).length > 0) {
    throw new UserError(
      `${file} is a log, in which one turn can have several rows.`,
      'Give what "tandem export" writes instead.',
    );
  }
  if (missing.length > 0) {
    throw new UserError(
      `${file} lacks the column ${missing.join(', ')}, which an export of ${table} needs.`,
      `${USE_ORIGINAL}, or put the column back under that name.`,
    );
  }
  for (const [name] of columnsRead(table)) {
    const [first, second] = columnsCalled(name, cells);
    if (!first || !second) continue;
    throw new UserError(
      `${file} has the column ${name} twice, as "${first.heading}" and "${second.heading}".`,
      'Remove or rename one of them.',
    );
  }
}

async function readExport(database: Database, { file, owner }: ExportFile, fileIndex: number): Promise<void> {
  const cells = await openCells(database, file);
  // An export of nothing has no headings in JSON.
  if (cells.columns.length === 0) return;
  const table = tableOf(cells);
  checkHeadings(file, table, cells);
  const present = columnsRead(table).flatMap(([name, type]) =>
    columnsCalled(name, cells).map(({ cell }) => ({ name, type, cell })),
  );
  const values = present.map(
    ({ name, type }) => `${typedCell(name, type, LAYOUTS[table].filled.includes(name))} AS ${name}`,
  );
  await database.sql(`INSERT INTO exported_${table} BY NAME SELECT ${fileIndex} AS fileIndex, ${sqlText(owner)} AS fileOwner, n, ${values}
    FROM (SELECT n, ${present.map(({ name, cell }) => `trim(${cell}) AS ${name}`)} FROM ${cells.from})`);
}

/**
 * Creates `exported_turns` and `exported_requests`, with every row of the files. `fileIndex`, `fileOwner` and `n` say
 * where a row is from. A column that a file lacks is null, and one that Tandem does not know is ignored.
 */
export async function readExports(database: Database, files: ExportFile[]): Promise<void> {
  for (const table of EXPORT_TABLES) {
    const columns = columnsRead(table).map(([name, type]) => `${name} ${type}`);
    await database.sql(`CREATE TABLE exported_${table} (fileIndex BIGINT, fileOwner VARCHAR, n BIGINT, ${columns})`);
  }
  for (const [index, file] of files.entries()) {
    await readExport(database, file, index).catch((error: unknown) => {
      throw asRefusal(error, file.file);
    });
  }
  await database.sql('DROP TABLE IF EXISTS cells');
}
