import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addClaude, addCodex, CODEX_VERSIONS } from '../support/hosts.ts';
import { installWarm } from '../support/install.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const usageOf = (n) => ({ input: 1000 + 37 * n, cached: 11 * n, output: 20 + n, reasoning: n });
const sum = (usages, field) => usages.reduce((total, usage) => total + usage[field], 0);
const totalOf = (usages) =>
  Object.fromEntries(['input', 'cached', 'output', 'reasoning'].map((field) => [field, sum(usages, field)]));
const SELECT_USAGE = `select coalesce(inputTokens, 0) as input, coalesce(cachedInputTokens, 0) as cached,
  coalesce(outputTokens, 0) as output, coalesce(reasoningTokens, 0) as reasoning, outcome
  from turns order by startedAt`;

/** A command that waits until so many rollouts which hold this word end with a finished turn. */
const untilEnded = (word, amount) =>
  `until [ $(grep -rl ${word} ~/.codex/sessions | xargs -r tail -qn1 | grep -c '"task_complete"') -ge ${amount} ]; do sleep 0.1; done`;

function kindsOfTurn(version) {
  const isOld = version === '0.132.0';
  const spawn = isOld
    ? { name: 'spawn_agent', args: { message: 'help', fork_context: true } }
    : { name: 'spawn_agent', namespace: 'collaboration', args: { task_name: 'helper', message: 'help' } };
  // A parent that ended first would cut off its subagent's request.
  const wait = { shell: untilEnded('thread_spawn', 1), args: { yield_time_ms: 30_000 } };
  return {
    fresh: { args: () => ['hello'], steps: [{}] },
    resumed: { steps: [{ shell: 'true' }, {}] },
    failed: { steps: [{ error: 'usage_limit' }] },
    failedAfterWork: { steps: [{ shell: 'true' }, { error: 'bad_request' }] },
    overflowed: { steps: [{ error: 'context_overflow' }] },
    withSubagent: { args: () => ['split this'], steps: [{ call: spawn }, wait, {}] },
    review: { args: () => ['review', '--uncommitted'], steps: [{}], isLeaf: true },
    otherModel: { args: (id) => ['-m', isOld ? 'gpt-5.4' : 'gpt-5.5', 'resume', id, 'again'], steps: [{}] },
    ...(!isOld && { forked: { args: (id) => ['fork', id, 'aside'], steps: [{}] } }),
  };
}

test.each(CODEX_VERSIONS)('each turn of a random mix has the tokens that the mock gave Codex %s', async (version) => {
  const world = createWorld();
  await world.run('git', ['init', '-q']);
  put(join(world.project, 'a.txt'), 'one\n');
  let steps = [];
  let given = [];
  const codex = await addCodex(world, {
    version,
    // Each request gets its step as it arrives, so the record of what was given covers compactions and subagents too.
    onRequest: ({ n, kind, headers }) => {
      if (kind === 'compaction') return given.push({ input: 100, cached: 0, output: 10, reasoning: 0 });
      const step = { ...(!headers['x-openai-subagent'] && steps.shift()), usage: usageOf(n) };
      if (!step.error) given.push(step.usage);
      codex.enqueue(step);
    },
  });
  const kinds = kindsOfTurn(version);
  const names = [...Object.keys(kinds), 'resumed', 'resumed', 'overflowed', 'failed'];
  const [mix] = fc.sample(fc.shuffledSubarray(names, { minLength: names.length }), 1);

  const expected = [];
  let threadId: string;
  for (const [index, name] of ['fresh', ...mix].entries()) {
    const { args = (id) => ['resume', id, 'go on'], isLeaf } = kinds[name];
    [steps, given] = [[...kinds[name].steps], []];
    const { stdout, failed } = await codex.run(['exec', '--json', '-s', 'danger-full-access', ...args(threadId)]);
    if (!isLeaf) threadId = JSON.parse(stdout.split('\n')[0]).thread_id;
    expected.push({ ...totalOf(given), outcome: failed ? 'tool-error' : 'ok' });
    if (index % 4 === 0) await world.ok(['import']);
  }

  const summary = await world.json(['import']);
  expect(summary).toMatchObject({ skippedLines: 0, problems: [] });
  expect(summary.found.tokens).toBe(sum(expected, 'input') + sum(expected, 'output'));
  expect(await world.query(SELECT_USAGE)).toEqual(expected);
});

test("the real Claude Code's delegations are joined to the real Codex's turns", async () => {
  const world = createWorld();
  await world.run('git', ['init', '-q']);
  const script = [1, 2, 3, 4, 5].map((n) => ({ text: 'hush answer', usage: { input: 1000 * n, output: n } }));
  // This version still has an MCP server of its own.
  const codex = await addCodex(world, { version: '0.132.0', script });
  const bash = (command, more = {}) => ({
    tool: 'Bash',
    input: { command: `${command} </dev/null 2>/dev/null`, ...more },
  });
  const claude = await addClaude(world, {
    MAIN: [
      { tool: 'Skill', input: { skill: 'second-look' } },
      { tool: 'mcp__codex__codex', input: { prompt: 'hush one' } },
      bash('codex exec "hush two"'),
      bash('codex exec "hush three"', { run_in_background: true }),
      { tool: 'Bash', input: { command: untilEnded('hush', 3) } },
      { tool: 'Agent', input: { subagent_type: 'general-purpose', description: 'Ask', prompt: 'INNER' } },
    ],
    INNER: [bash('codex exec --json "hush four"')],
  });
  put(world.claudePath('skills', 'second-look', 'SKILL.md'), '---\ndescription: Asks Codex\n---\nAsk Codex.\n');
  put(world.claudePath('settings.json'), { permissions: { defaultMode: 'default' } });
  await claude.run(['mcp', 'add', '--scope', 'user', 'codex', '--', 'codex', 'mcp-server'], { reject: true });
  await claude.ask('MAIN', ['Bash', 'Skill', 'Agent', 'mcp__codex__codex']);
  await codex.run(['exec', 'hush five']);

  const summary = await world.json(['import']);
  expect(summary).toMatchObject({ added: { turns: 6, delegations: 4, threads: 4 }, unjoined: 0, skippedLines: 0 });
  const turns = await world.query(
    "select origin, skill, subagent, outcome, inputTokens from turns where agent = 'codex' order by startedAt",
  );
  expect(turns.map(Object.values)).toEqual([
    ['mcp', 'second-look', null, 'ok', 1000],
    ['shell', 'second-look', null, 'ok', 2000],
    ['shell', 'second-look', null, 'ok', 3000],
    ['shell', expect.toBeOneOf(['second-look', null]), 'general-purpose', 'ok', 4000],
    ['direct', null, null, 'ok', 5000],
  ]);
  for (const file of filesUnder(world.tandemPath())) expect(readFileSync(file, 'utf8')).not.toContain('hush');

  const rows = world.rows();
  rmSync(world.tandemPath('cache'), { recursive: true });
  await world.ok(['import']);
  expect(world.rows()).toEqual(rows);
});

test("the real Claude Code's resumed and forked sessions count each request once", async () => {
  const world = createWorld();
  const claude = await addClaude(world, Array(6).fill({ text: 'done' }));
  const ask = async (...args) => {
    const reply = JSON.parse(
      (await claude.run(['-p', 'go', '--output-format=json', ...args], { reject: true })).stdout,
    );
    const { input_tokens, cache_creation_input_tokens, cache_read_input_tokens, output_tokens } = reply.usage;
    await world.ok(['import']);
    const tokens = input_tokens + cache_creation_input_tokens + cache_read_input_tokens + output_tokens;
    return { threadId: reply.session_id, outcome: 'ok', tokens };
  };
  const first = await ask();
  const resumed = await ask('--resume', first.threadId);
  const forked = await ask('--resume', first.threadId, '--fork-session');
  const turns = [first, resumed, forked, await ask('--resume', forked.threadId), await ask('--resume', first.threadId)];
  const query = 'select threadId, outcome, inputTokens + outputTokens as tokens from turns order by startedAt';
  expect(await world.query(query)).toEqual(turns);
  rmSync(world.tandemPath(), { recursive: true });
  await world.ok(['import']);
  expect(await world.query(query)).toEqual(turns);
});

test('an import changes no total of what the bridge and the hook already logged', async () => {
  const world = createWorld();
  await world.run('git', ['init', '-q']);
  await addCodex(world, { script: [{ usage: { input: 1000 } }, { usage: { input: 2000 } }] });
  const claude = await addClaude(world, [
    { tool: 'mcp__codex__codex', input: { prompt: 'one' } },
    { tool: 'Bash', input: { command: 'codex exec --json two </dev/null' } },
  ]);
  put(world.claudePath('settings.json'), { permissions: { defaultMode: 'default' } });
  await installWarm(world);
  await claude.ask('go', ['Bash', 'mcp__codex__codex']);

  const totals = "select origin, threadId, outcome, inputTokens from turns where agent = 'codex' order by ts";
  const before = await world.query(totals);
  expect(before).toMatchObject([
    { origin: 'tandem', inputTokens: 1000 },
    { origin: 'shell', inputTokens: 2000 },
  ]);
  expect(await world.json(['import'])).toMatchObject({ added: { turns: 3, delegations: 2, threads: 0 }, unjoined: 0 });
  expect(await world.query(totals)).toEqual(before);
  expect(before.map(({ threadId }) => world.thread(threadId).turnCount)).toEqual([1, 1]);
});
