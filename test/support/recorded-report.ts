// A JSON report as the text that fixtures/recorded-reports holds.
import { expect } from 'vitest';
import { repoPath } from './scratch.ts';

/** The last digits of a sum depend on the order of its terms. */
const DIGITS = 9;

const isNested = (value) => typeof value === 'object' && value !== null && Object.keys(value).length > 0;
const isRecord = (value) => isNested(value) && !Array.isArray(value);
const inline = (value) => JSON.stringify(value)?.replace(/"(\w+)":/g, '$1:') ?? '-';
const isShort = (value) => !isNested(value) || inline(value).length <= 120;

/** A list of flat records is a table, which names its keys once. Anything else that is long has a line for each part. */
function linesOf(name, value) {
  if (isShort(value)) return [`${name} ${inline(value)}`];
  const indented = (lines) => lines.map((line) => ` ${line}`);
  if (Array.isArray(value) && value.every((row) => isRecord(row) && Object.values(row).every(isShort))) {
    const keys = [...new Set(value.flatMap(Object.keys))];
    const rows = value.map((row) => keys.map((key) => inline(row[key])).join(' '));
    return [`${name} (${keys.join(' ')})`, ...indented(rows)];
  }
  if (Object.values(value).every((part) => inline(part).length <= 40)) return [`${name} ${inline(value)}`];
  return [name, ...indented(Object.entries(value).flatMap(([key, part]) => linesOf(key, part)))];
}

/** What `analyze --format=json` prints, but for the quiet rules: a new rule would otherwise change every file. */
export function recorded(name, report, world) {
  const rules = report.rules.filter(({ state }) => state !== 'quiet');
  const json = JSON.stringify({ ...report, rules, detail: undefined }, (_, value) =>
    typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(DIGITS)) : value,
  );
  return `${linesOf(`# ${name}`, JSON.parse(json.replaceAll(world.root, '{{root}}'))).join('\n')}\n`;
}

export const expectRecorded = (file, text) =>
  expect(text).toMatchFileSnapshot(repoPath('fixtures', 'recorded-reports', `${file}.txt`));
