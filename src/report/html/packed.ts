// Rows as columns, in which each text is written once. That keeps the page small.

type Column = unknown[] | { distinct: unknown[]; places: number[] };

export interface Packed<Row> {
  length: number;
  columns: Partial<Record<keyof Row, Column>>;
}

/** A column of one value needs no places. */
function columnOf(values: unknown[]): Column {
  const distinct = [...new Set(values)];
  if (distinct.length === 1) return { distinct, places: [] };
  if (!distinct.some((value) => typeof value === 'string')) return values;
  const places = new Map(distinct.map((value, place) => [value, place]));
  return { distinct, places: values.map((value) => places.get(value) ?? 0) };
}

/** Every row has the keys of the first. */
export function pack<Row extends object>(rows: Row[]): Packed<Row> {
  const keys = Object.keys(rows[0] ?? {}) as (keyof Row)[];
  const columns = Object.fromEntries(keys.map((key) => [key, columnOf(rows.map((row) => row[key]))]));
  return { length: rows.length, columns: columns as Packed<Row>['columns'] };
}

export function unpack<Row>({ length, columns }: Packed<Row>): Row[] {
  const named = Object.entries(columns) as [string, Column][];
  const cell = (column: Column, row: number): unknown =>
    Array.isArray(column) ? column[row] : column.distinct[column.places[row] ?? 0];
  return Array.from(
    { length },
    (_, row) => Object.fromEntries(named.map(([key, column]) => [key, cell(column, row)])) as Row,
  );
}
