import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { COLUMNS } from '../../src/analyze/tables/columns.ts';
import { openDatabase, sqlText } from '../../src/analyze/tables/database.ts';
import { iso, Rollout, T0 } from '../support/history.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const DAY = 86_400_000;
const PRIVATE = { cwd: '/home/private-path', notes: 'private note', fingerprint: 'private-print' };

function worldWithTurns() {
  const world = createWorld();
  const call = { ts: iso(T0), threadId: 'thread-1', toolUseId: 'toolu_1', ...PRIVATE };
  const quota = [{ windowMinutes: 300, usedPercent: 12.5 }];
  world.addRows([
    { ...call, observer: 'hook', skill: 'codex-review' },
    { ...call, observer: 'runner', turnId: 'turn-1', inputTokens: 3_000_000_000, outcome: 'ok', quota },
    { ts: iso(T0 + 5 * DAY), skill: 'by-hand' },
    { ts: iso(T0 + 5 * DAY), skill: 'by-hand' },
  ]);
  return world;
}

async function readBack(source) {
  const { sql, close } = await openDatabase();
  return sql(`FROM ${source}`).finally(close);
}

test.each(['parquet', 'csv', 'jsonl', 'json'])(
  '%s has each turn once, with its keys and nothing private',
  async (format) => {
    const world = worldWithTurns();
    const path = join(world.project, `it's.${format}`);
    expect((await world.tandem(['export', '--output', path])).stderr).toBe(`Wrote 3 turns to ${path}`);
    const rows = await readBack(sqlText(path));
    expect(rows).toHaveLength(3);
    expect(rows[0]).toMatchObject({ skill: 'codex-review', turnId: 'turn-1', toolUseId: 'toolu_1', inputTokens: 3e9 });
    expect(new Date(rows[0].ts as string).getTime()).toBe(T0);
    expect(rows[1].inputTokens).toBeNull();
    expect(JSON.stringify(rows)).toContain('12.5');
    expect(JSON.stringify(rows)).not.toContain('private');
    expect(statSync(path).mode & 0o777).toBe(0o600);

    const options = { encoding: 'buffer', stripFinalNewline: false };
    expect(Buffer.from(await world.ok(['export', `--format=${format}`], options))).toEqual(readFileSync(path));
    expect(readdirSync(world.env.TMPDIR)).toEqual([]);
  },
);

test('every text column of an export is one that was judged safe to share', async () => {
  const [turn] = await worldWithTurns().json(['export']);
  // A new column that can hold a path or a person's words belongs in PRIVATE, in src/analyze/export.ts.
  const safe = `agent origin tool threadId turnId toolUseId skill subagent frontEnd model effort serviceTier sandbox approvalPolicy
    usageMode outcome errorKind trial arm verdict edits reviewEnd`;
  expect(Object.keys(turn).filter((name) => COLUMNS[name]?.[0] === 'text')).toEqual(safe.split(/\s+/));
});

test('private parts come only as asked', async () => {
  const world = worldWithTurns();
  const [some] = await world.json(['export', '--include=notes']);
  expect([some.notes, some.cwd, some.fingerprint]).toEqual([PRIVATE.notes, undefined, undefined]);
  expect((await world.json(['export', '--include=paths,notes', '--include=fingerprints']))[0]).toMatchObject(PRIVATE);
  expect((await world.tandem(['export', '--include=prompts'])).stderr).toContain('Choose among paths, notes');
});

test('turns with no id get one that tells twins apart and is the same in every export', async () => {
  const world = worldWithTurns();
  const all = (await world.json(['export'])).map(({ rowId }) => rowId);
  const recent = await world.json(['export', '--days=2', `--until=${iso(T0 + 6 * DAY)}`, '--include=notes']);
  expect(new Set(all).size).toBe(3);
  expect([null, ...recent.map(({ rowId }) => rowId)]).toEqual(all);
});

test('a CSV cell is never a formula, and keeps its text', async () => {
  const world = createWorld();
  const risky = ['=1+1', '+1', '-1', '@SUM(A1)', '\t=1', '\r=1', ' =1', "'quoted"];
  const plain = ['a;=1', 'say "hi", twice\n=2', 'één 日本'];
  world.addRows([...risky, ...plain].map((notes, index) => ({ ts: iso(T0 + index), notes })));
  const path = put(join(world.project, 'out.csv'), await world.ok(['export', '--format=csv', '--include=notes']));
  const rows = await readBack(`read_csv(${sqlText(path)}, all_varchar = true)`);
  expect(rows.map(({ notes }) => notes)).toEqual([...risky.map((text) => `'${text}`), ...plain]);
  expect(readFileSync(path, 'utf8')).toContain('"a;=1"');
});

test('an existing file is replaced only with --force, and history is imported first', async () => {
  const world = createWorld();
  expect(await world.json(['export'])).toEqual([]);
  new Rollout().turn(100, 10).save(world);
  const path = put(join(world.project, 'mine.jsonl'), 'keep');
  expect(await world.tandem(['export', '-o', path])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('add --force'),
  });
  expect(readFileSync(path, 'utf8')).toBe('keep');
  await world.ok(['export', '-o', path, '--force']);
  expect(JSON.parse(readFileSync(path, 'utf8'))).toMatchObject({ origin: 'direct', inputTokens: 100 });
});

test('an output of "-" is stdout, and a missing folder is named without the draft', async () => {
  const world = createWorld();
  new Rollout().turn(100, 10).save(world);
  expect(JSON.parse(await world.ok(['export', '-o', '-']))).toMatchObject({ inputTokens: 100 });
  const { exitCode, stderr } = await world.tandem(['export', '-o', 'missing/turns.csv']);
  expect(exitCode).toBe(1);
  expect(stderr).toContain('missing/turns.csv cannot be written: its folder does not exist');
  expect(readdirSync(world.project)).toEqual([]);
});
