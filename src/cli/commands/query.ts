import type { Command } from 'commander';
import { queryTables } from '../../analyze/query.ts';
import { describeSkipped } from '../../report/sections/gaps.ts';
import { renderTable } from '../../system/table.ts';
import { formatOption, fromOption } from '../options.ts';
import { type Format, printAs, printNotice } from '../output.ts';

function cellText(value: unknown): string | null {
  if (value instanceof Date) return value.toJSON();
  return value === null ? null : typeof value === 'object' ? JSON.stringify(value) : String(value);
}

function asTable(rows: Record<string, unknown>[]): string {
  if (rows.length === 0) return 'No rows.';
  const columns = Object.keys(rows[0] ?? {}).map((title) => ({
    title,
    cell: (row: Record<string, unknown>) => cellText(row[title]),
    align: rows.some((row) => typeof row[title] === 'number') ? ('right' as const) : undefined,
  }));
  return renderTable(rows, columns);
}

export default function query(command: Command): void {
  command
    .description('run SQL over the tables turns, requests and threads')
    .usage('[options] <sql>')
    .argument('[sql]', 'a DuckDB query, such as "select skill, count(*) from turns group by all"')
    .addOption(fromOption())
    .addOption(formatOption())
    .action(async (given: string | undefined, { format, from }: { format: Format; from?: string[] }) => {
      // --from takes every word after it, the query too.
      const sql = given ?? (from && from.length > 1 ? from.pop() : undefined);
      if (sql === undefined) return command.error("error: missing required argument 'sql'");
      const { rows, skipped, problems } = await queryTables(sql, from);
      for (const notice of [...describeSkipped(skipped), ...problems]) printNotice(notice);
      printAs(format, rows, asTable);
    });
}
