import { readFileSync, rmSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { findRollout } from '../../src/agents/codex/rollout/files.ts';
import { readTurnRecords } from '../../src/agents/codex/rollout/messages.ts';
import { readThreadHistory } from '../../src/agents/codex/rollout/reader.ts';
import { forEachLine } from '../../src/system/lines.ts';
import { idAt, iso, Rollout, T0, toLines } from '../support/history.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const turnsOf = async ({ id }) => (await readThreadHistory(id)).turns;
const tokensOf = async (rollout) =>
  (await turnsOf(rollout)).map(({ tokens }) => tokens && tokens.inputTokens + tokens.outputTokens);

/** A valid Zstandard frame of uncompressed blocks. */
function zstd(text) {
  const data = Buffer.from(text);
  const parts = [Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38])];
  for (let start = 0; start < data.length; start += 100) {
    const block = data.subarray(start, start + 100);
    const header = Buffer.alloc(3);
    header.writeUIntLE((block.length << 3) | Number(start + 100 >= data.length), 0, 3);
    parts.push(header, block);
  }
  return Buffer.concat(parts);
}

test('a turn has its settings, outcome, tokens, quota and changed files', async () => {
  const limits = { limit_id: 'codex', primary: { used_percent: 41, window_minutes: 10080, resets_at: T0 / 1000 + 60 } };
  const rollout = new Rollout().begin({ sandbox: 'workspace-write' }).respond(1000, 50, limits);
  rollout.event('patch_apply_end', { success: true, changes: { a: {}, b: {} } });
  rollout.event('patch_apply_end', { success: false, changes: { c: {} } });
  rollout.event('item_completed', { item: { type: 'FileChange', status: 'completed', changes: { a: {} } } });
  rollout.end().save(createWorld());
  expect(await turnsOf(rollout)).toMatchObject([
    {
      turnId: rollout.turnIds[0],
      startedAt: iso(T0 + 100),
      endedAt: iso(T0 + 2200),
      elapsedMs: 2100,
      cwd: '/work/app',
      model: 'model-a',
      effort: 'high',
      sandbox: 'workspace-write',
      outcome: 'ok',
      tokens: { inputTokens: 1000, cachedInputTokens: 500, outputTokens: 50, reasoningTokens: 25 },
      quota: [{ windowMinutes: 10080, usedPercent: 41, resetsAt: iso(T0 + 60_000) }],
      filesChanged: 2,
    },
  ]);
});

test('failed, cancelled and unfinished turns are told apart, and have no tokens of an earlier turn', async () => {
  const rollout = new Rollout({ style: 'totals' }).turn(100, 10);
  const error = { message: 'Stopped.', codex_error_info: 'usage_limit_exceeded' };
  rollout.begin().snapshot().end({ last_agent_message: null, error });
  rollout.begin().overflow().begin().event('turn_aborted').begin().save(createWorld());
  expect((await turnsOf(rollout)).slice(1).map((turn) => [turn.outcome, turn.errorKind, turn.tokens])).toEqual([
    ['tool-error', 'quota', undefined],
    ['tool-error', 'context-overflow', undefined],
    ['user-cancelled', undefined, undefined],
    ['unknown', undefined, undefined],
  ]);
});

test('a compaction counts once, though only its usage record shows it', async () => {
  const rollout = new Rollout().begin().record(700, 70).respond(100, 10).end().save(createWorld());
  expect(await tokensOf(rollout)).toEqual([880]);
});

describe.each(['records', 'totals', 'bare'])('in a file with %s', (style) => {
  test('any run of responses, repeated snapshots and overflows gives each turn its own tokens', async () => {
    const world = createWorld();
    const response = fc.record({ input: fc.constantFrom(100, 200, 5000), repeats: fc.nat(2) });
    const turn = fc.record({ responses: fc.array(response, { minLength: 1, maxLength: 4 }), overflows: fc.boolean() });
    const property = fc.asyncProperty(fc.array(turn, { minLength: 1, maxLength: 5 }), async (turns) => {
      const rollout = new Rollout({ style });
      for (const { responses, overflows } of turns) {
        rollout.begin();
        for (const { input, repeats } of responses) {
          rollout.respond(input, 10);
          for (let left = repeats; left > 0; left--) rollout.snapshot();
        }
        if (overflows && style !== 'bare') rollout.overflow();
        else rollout.end();
      }
      const expected = turns.map(({ responses }) => responses.reduce((sum, { input }) => sum + input + 10, 0));
      expect(await tokensOf(rollout.save(world))).toEqual(expected);
    });
    await fc.assert(property, { numRuns: 40 });
  });

  test('a fork has only its own turns, with or without its parent on disk', async () => {
    const world = createWorld();
    const parent = new Rollout({ style }).turn(1000, 10).turn(2000, 20).save(world);
    const fork = parent.fork().turn(2000, 20).save(world);
    expect(await tokensOf(parent)).toEqual([1010, 2020]);
    expect(await tokensOf(fork)).toEqual([2020]);
    rmSync(parent.path(world));
    expect(await tokensOf(fork)).toEqual([2020]);
  });

  test('subagents, and theirs, count toward the turn that started them', async () => {
    const world = createWorld();
    const parent = new Rollout({ style }).turn(1000, 10).begin().respond(100, 1);
    const child = parent.subagent({ copies: true }).turn(20, 2).save(world);
    parent.subagent().turn(20, 2).save(world);
    child.subagent().turn(3, 3).save(world);
    parent.respond(100, 1).respond(100, 1).end().turn(5, 5).save(world);
    expect(await tokensOf(parent)).toEqual([1010, 303 + 22 + 22 + 6, 10]);
  });
});

test('a fork that copies nothing does not count the total it inherits', async () => {
  const fork = new Rollout({ style: 'totals', forked_from_id: idAt(T0 - 5000) });
  fork.total = [1_000_000, 500];
  expect(await tokensOf(fork.turn(100, 10).save(createWorld()))).toEqual([110]);
});

test('a thread is found when archived, packed or asked for in upper case, and not when it is gone', async () => {
  const world = createWorld();
  const archived = new Rollout().turn(100, 10).save(world, 'archived_sessions');
  const packed = new Rollout().turn(200, 20);
  put(`${packed.path(world)}.zst`, zstd(toLines(packed.records)));
  expect(findRollout(archived.id.toUpperCase())).toBe(archived.path(world, 'archived_sessions'));
  expect(await tokensOf(packed)).toEqual([220]);
  expect(await readThreadHistory(idAt(T0))).toBeUndefined();
});

test.each([
  ['a byte order mark and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n\r\n')}`],
  ['no last newline', (text) => text.trimEnd()],
  ['spaces after colons', (text) => text.replaceAll('":', '": ')],
  ['lines that are no records', (text) => text.replaceAll('\n', '\nnull\n{"type":"event_msg"}\n{"torn\n')],
])('a file with %s reads the same', async (_, change) => {
  const world = createWorld();
  const rollout = new Rollout().turn(100, 10).save(world);
  const clean = await turnsOf(rollout);
  put(rollout.path(world), change(readFileSync(rollout.path(world), 'utf8')));
  expect(await turnsOf(rollout)).toEqual(clean);
});

test('the quick reading of token records agrees with the parser', async () => {
  const world = createWorld();
  const window = fc.option(fc.record({ used_percent: fc.nat(100), window_minutes: fc.constantFrom(300, 10080) }));
  const limits = fc
    .tuple(fc.constantFrom(undefined, null, 'codex', 'fast', 'één'), fc.string(), window, window, fc.jsonValue())
    .map(([limit_id, limit_name, primary, secondary, credits]) => ({
      limit_id,
      limit_name,
      primary,
      secondary,
      credits,
    }));
  const responses = fc.array(fc.tuple(fc.nat(), fc.nat(), fc.option(limits)), { maxLength: 5 });
  const property = fc.asyncProperty(responses, fc.boolean(), async (given, isPaginated) => {
    const rollout = new Rollout({ style: isPaginated ? 'records' : 'totals' }).begin();
    for (const response of given) rollout.respond(...response);
    if (isPaginated)
      rollout.records = rollout.records.map(({ timestamp, ...rest }, ordinal) => ({ timestamp, ordinal, ...rest }));
    const quick = await turnsOf(rollout.save(world));
    put(rollout.path(world), toLines(rollout.records).replace(/^\{/gm, '{ '));
    expect(quick).toEqual(await turnsOf(rollout));
  });
  await fc.assert(property, { numRuns: 60 });
});

test('lines of any length come through whole, except those over the limit', () => {
  const path = createWorld().codexPath('lines');
  const read = (lengths) => {
    const seen = [];
    put(path, lengths.map((length, index) => String(index).repeat(length)).join('\n'));
    const skipped = forEachLine(path, (line) => void seen.push(line.toString()));
    return { seen, skipped };
  };
  const length = fc.oneof(fc.integer({ min: 1, max: 700_000 }), fc.integer({ min: 2 ** 18 - 2, max: 2 ** 18 + 1 }));
  const property = fc.property(fc.array(length, { maxLength: 6 }), (lengths) => {
    expect(read(lengths).seen).toEqual(lengths.map((length, index) => String(index).repeat(length)));
  });
  fc.assert(property, { numRuns: 20 });
  expect(read([1, 17 * 2 ** 20, 2])).toEqual({ seen: ['0', '22'], skipped: 1 });
});

test('a thread goes on in a second file after a turn is taken back', async () => {
  const world = createWorld();
  const first = new Rollout().turn(100, 0).save(world);
  const second = new Rollout({ at: T0 + 3 * 86_400_000, id: first.id, history_base: {} });
  const name = second.path(world).replace(second.id, `${first.id}_${second.id}`);
  Object.assign(second, { id: first.id }).turn(20, 0);
  const path = put(name, toLines(second.records));
  expect(findRollout(first.id)).toBe(path);
  expect(await tokensOf(first)).toEqual([100, 20]);
  expect(readTurnRecords(first.id, () => true)).toHaveLength(2);
});
