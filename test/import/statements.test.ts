// Claude Code's `cost-state` records, laid out as version 2.1.358 writes them.
import { rmSync, truncateSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { importHistory } from '../../src/import/import.ts';
import { billFile, readBills } from '../../src/log/bills.ts';
import { requestId } from '../../src/log/request.ts';
import { appendRequests, readRequests } from '../../src/log/request-lines.ts';
import { tandemPath } from '../../src/system/home.ts';
import { idAt, iso, Session, T0, toLines } from '../support/history.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const HOUR = 3_600_000;
const DAY = iso(T0).slice(0, 10);

/** A session that keeps Claude Code's running total. */
class BilledSession extends Session {
  totals = {};
  startTime = this.now;
  runningMs = 0;
  runBegan = this.now;

  prompt(content?, promptId?) {
    super.prompt(content, promptId);
    this.records.at(-1).turnPromptId = this.promptId;
    return this;
  }

  charge(inputTokens, outputTokens, { model = 'claude-a', ...others } = {}) {
    this.totals[model] ??= {};
    for (const [key, figure] of Object.entries({ inputTokens, outputTokens, costUSD: 1, ...others })) {
      this.totals[model][key] = (this.totals[model][key] ?? 0) + figure;
    }
    return this;
  }

  work(input, output) {
    return this.turn(input, output).charge(input, output);
  }

  compact(preTokens, trigger = 'auto') {
    this.add({ type: 'system', subtype: 'compact_boundary', compactMetadata: { trigger, preTokens } });
    const message = { role: 'user', content: 'x'.repeat(8000) };
    const promptId = trigger === 'auto' ? this.promptId : idAt(this.now);
    return this.add({ promptId, type: 'user', message, isCompactSummary: true });
  }

  exit(others = {}) {
    const { id: sessionId, startTime } = this;
    this.runningMs += this.now + 500 - this.runBegan;
    const modelUsage = structuredClone(this.totals);
    const record = { type: 'cost-state', sessionId, totalDuration: this.runningMs, startTime, modelUsage, ...others };
    this.records.push(record, record);
    return this.resume();
  }

  resume() {
    this.now += HOUR / 4;
    this.runBegan = this.now;
    return this;
  }

  fork() {
    const fork = new BilledSession({ at: this.now });
    const copied = this.records.filter(({ type }) => type !== 'cost-state');
    const stamp = (record) => ({ ...record, sessionId: fork.id, promptId: record.promptId && idAt(fork.now) });
    const { startTime, runningMs, totals } = this;
    return Object.assign(fork, { records: copied.map(stamp), startTime, runningMs, totals: structuredClone(totals) });
  }
}

async function imported() {
  await importHistory();
  const requests = [...readRequests(DAY).values()].filter(({ usage }) => usage.inputTokens + usage.outputTokens > 0);
  return requests.sort((a, b) => a.time - b.time || a.source.role.localeCompare(b.source.role));
}
const brief = ({ source, usage, isEstimate }) =>
  `${source.role} ${usage.inputTokens}/${usage.outputTokens}${isEstimate ? ' estimated' : ''}`;
const briefly = async () => (await imported()).map(brief);
const unrecorded = async () => (await briefly()).filter((line) => /^(side|compaction)/.test(line));

describe('what a statement shows beyond the record', () => {
  test('is a side request for each model, in the latest turn and with its searches', async () => {
    const session = new BilledSession().work(100, 10).work(200, 20);
    session.charge(3000, 80, { webSearchRequests: 3 }).charge(50, 5, { model: 'claude-small[1m]' });
    session.exit().save(createWorld());
    const sides = (await imported()).filter(({ source }) => source.role === 'side');
    expect(sides).toMatchObject([
      { turnId: session.promptId, source: { model: 'claude-a' }, usage: { inputTokens: 3000 }, webSearches: 3 },
      { turnId: session.promptId, source: { model: 'claude-small' }, usage: { inputTokens: 50 } },
    ]);
    expect(readBills()).toMatchObject([
      { model: 'claude-a', usage: { inputTokens: 3300, outputTokens: 110 }, webSearches: 3, costUsd: 3 },
      { model: 'claude-small', usage: { inputTokens: 50, outputTokens: 5 }, costUsd: 1 },
    ]);
  });

  test.each(['claude-a[1m]', 'us.anthropic.claude-a-20260101-v1:0', 'claude-a@20260101', 'an-alias'])(
    'counts no response twice when the total is for %s',
    async (model) => {
      new BilledSession().turn(100, 10).charge(130, 13, { model }).exit().save(createWorld());
      expect(await briefly()).toEqual(['main 100/10', 'side 30/3']);
    },
  );

  test('leaves out a killed run, whose compaction stays an estimate', async () => {
    const session = new BilledSession().work(100, 10).exit();
    session.turn(9000, 10).compact(9000).resume();
    session.work(200, 20).charge(30, 3).exit().save(createWorld());
    expect(await unrecorded()).toEqual(['compaction 9000/2000 estimated', 'side 30/3']);
  });

  test.each([0, HOUR])('is nothing for a session that was opened in a second terminal after %i ms', async (pause) => {
    const session = new BilledSession().work(100, 10).exit();
    const second = structuredClone(session.totals);
    session.turn(5000, 500);
    if (pause) Object.assign(session, { now: session.now + pause, runBegan: session.now + pause });
    session.work(10, 1).exit();
    Object.assign(session, { totals: second }).charge(5000, 500).work(20, 2).exit().save(createWorld());
    expect(await unrecorded()).toEqual([]);
  });

  test("is nothing for a fork's first run while its parent's file is missing", async () => {
    const world = createWorld();
    const parent = new BilledSession().work(100, 10).charge(30, 3).exit();
    parent.fork().work(200, 20).charge(40, 4).exit().save(world);
    expect(await unrecorded()).toEqual([]);
    parent.save(world);
    expect(await unrecorded()).toEqual(['side 30/3', 'side 40/4']);
  });

  test('leaves out a subagent whose file was deleted, after a loss of the cache', async () => {
    const world = createWorld();
    const session = new BilledSession().work(100, 10);
    const subagent = session.subagent().respond(7000, 70).save(world);
    session.charge(7000, 70).exit().save(world);
    await importHistory();
    rmSync(subagent.path(world));
    rmSync(tandemPath('cache'), { recursive: true });
    expect(await briefly()).toEqual(['main 100/10', 'subagent 7000/70']);
  });

  test('gives a bill again that was cut off or deleted', async () => {
    new BilledSession().work(100, 10).exit().save(createWorld());
    await importHistory();
    const bills = readBills();
    expect(bills).toHaveLength(1);
    for (const damage of [() => truncateSync(billFile(), 40), () => rmSync(billFile())]) {
      damage();
      await importHistory();
      expect(readBills()).toEqual(bills);
    }
  });

  test('gives no bill for a guessed price or for mixed tiers', async () => {
    const world = createWorld();
    new BilledSession().work(100, 10).exit({ hasUnknownModelCost: true }).save(world);
    const mixed = new BilledSession({ at: T0 + HOUR }).work(100, 10);
    mixed
      .respond(200, 20, { usage: { speed: 'fast' } })
      .charge(200, 20)
      .exit()
      .save(world);
    expect(await briefly()).toHaveLength(3);
    expect(readBills()).toEqual([]);
  });

  test('does not depend on the order of the files, their cuts or the cache', async () => {
    const session = new BilledSession().work(100, 10);
    const subagent = session.subagent().respond(7000, 70).respond(8000, 80);
    session.charge(15_000, 150).charge(30, 3).exit();
    const fork = session.fork().work(300, 30).charge(50, 5).exit();
    session.resume().work(9000, 20).compact(9000).charge(9500, 900);
    const later = session.subagent().respond(6000, 60);
    session.charge(6000, 60).work(400, 40).exit();
    const files = [session, subagent, fork, later];
    const step = fc.record({ file: fc.nat(3), lines: fc.integer({ min: 1, max: 15 }), losesCache: fc.boolean() });
    const check = async (steps) => {
      const world = createWorld();
      const shown = files.map(() => 0);
      for (const { file, lines, losesCache } of steps) {
        shown[file] += lines;
        put(files[file].path(world), toLines(files[file].records.slice(0, shown[file])));
        await importHistory();
        if (losesCache && lines % 2) rmSync(tandemPath('cache'), { recursive: true });
      }
      for (const [index, file] of files.entries()) if (shown[index] < file.records.length) file.save(world);
      expect(await unrecorded()).toEqual(['side 30/3', 'side 50/5', 'compaction 9500/900']);
      expect(await briefly()).toHaveLength(10);
    };
    await fc.assert(fc.asyncProperty(fc.array(step, { maxLength: 8 }), check), { seed: 1, numRuns: 20 });
  });
});

describe('a compaction', () => {
  const cached = { usage: { cache_read_input_tokens: 90_000 } };

  test('is estimated until a statement gives its tokens, and keeps out of the order of its context', async () => {
    const world = createWorld();
    const session = new BilledSession().prompt().respond(10, 10, cached);
    session.charge(10, 10, { cacheReadInputTokens: 90_000 }).compact(91_000).work(500, 50).save(world);
    const [first, estimate, next] = await imported();
    expect(estimate).toMatchObject({
      turnId: first.turnId,
      source: { role: 'compaction', contextId: session.id, model: 'claude-a' },
      usage: { inputTokens: 91_000, cachedInputTokens: 91_000, outputTokens: 2000 },
      isEstimate: true,
    });
    expect(next).toMatchObject({ seq: 2, idleMs: next.time - first.time, afterCompaction: true });

    session.charge(100, 700, { cacheReadInputTokens: 80_000 }).exit().save(world);
    expect(await briefly()).toEqual(['main 90010/10', 'compaction 80100/700', 'main 500/50']);
    expect((await importHistory()).summary.found.tokens).toBe(90_020 + 80_800 + 550);
  });

  test('that was typed after a pause is a turn of its own, and finds the cache cold', async () => {
    new BilledSession().prompt().respond(10, 10, cached).resume().compact(91_000, 'manual').save(createWorld());
    const [first, estimate] = await imported();
    expect(estimate.usage).toMatchObject({ inputTokens: 91_000, cachedInputTokens: 0 });
    expect(estimate.turnId).not.toBe(first.turnId);
  });

  test('is not estimated where a subagent made it, even if that file comes later', async () => {
    const world = createWorld();
    const session = new BilledSession().turn(9000, 10);
    const compactor = new Session({ at: session.now, id: session.id, agentId: 'acompact-1' });
    session.compact(9000).save(world);
    await importHistory();
    compactor.prompt('Sum up', session.promptId).respond(9100, 800).save(world);
    expect(await unrecorded()).toEqual(['compaction 9100/800']);
  });
});

test("a request has its context's size, its searches, its region and its branch", async () => {
  const pass = (input_tokens) => ({ type: 'message', input_tokens });
  const usage = { inference_geo: 'us', server_tool_use: { web_search_requests: 2 }, iterations: [pass(40), pass(60)] };
  const session = new Session().prompt().respond(100, 10, { usage });
  session.records.at(-1).gitBranch = 'fix/total';
  session.respond(200, 20, { usage: { inference_geo: 'not_available' } }).save(createWorld());
  expect(await imported()).toMatchObject([
    { contextTokens: 60, webSearches: 2, source: { region: 'us', branch: 'fix/total' } },
    { contextTokens: undefined, webSearches: undefined, source: { region: undefined } },
  ]);
});

describe('a relay that repeats a message id', () => {
  function relayed(id, at = T0) {
    const session = new Session({ at }).prompt().respond(100, 10, { calls: [['Bash'], ['Read']] });
    session.result().result().respond(200, 20).turn(300, 30);
    for (const { type, message } of session.records) if (type === 'assistant') message.id = id;
    return session;
  }
  const ONCE = ['main 100/10', 'main 200/20', 'main 300/30'];

  test.each(['relay', '', 'msg_1'])('has each response counted once, with a fork, when it is "%s"', async (id) => {
    const world = createWorld();
    relayed(id).save(world).fork().save(world);
    expect(await briefly()).toEqual(ONCE);
  });

  test('has the responses of two sessions told apart', async () => {
    const world = createWorld();
    for (const at of [T0, T0 + 60_000]) relayed('relay', at).save(world);
    expect(await briefly()).toEqual([...ONCE, ...ONCE]);
  });

  test.each(['relay', 'msg_1'])('has what release 0.2.0 recorded for "%s" corrected', async (id) => {
    const session = relayed(id).save(createWorld());
    const usage = { inputTokens: 300, outputTokens: 30, cachedInputTokens: 0, reasoningTokens: 0 };
    const stored = { id: requestId(id), time: T0 + 2000, seq: 1, tools: [], toolOutputBytes: 0, largeOutputs: [] };
    const owner = { agent: 'claude', threadId: session.id, turnId: session.records[0].promptId };
    const source = { contextId: session.id, role: 'main' };
    appendRequests([{ ...stored, ...owner, source, usage: { ...usage, cacheWriteTokens: 0, cacheWrite1hTokens: 0 } }]);
    expect(await briefly()).toEqual(ONCE);
  });
});
