// The real Claude Code calls the real Codex through an installed Tandem. Only the two models are mocks.

import { expect, test } from 'vitest';
import { agentProcesses } from '../support/fake-codex.ts';
import { addClaude, addCodex } from '../support/hosts.ts';
import { installWarm } from '../support/install.ts';
import { MODEL_LIMIT } from '../support/mock-openai.ts';
import { filesUnder } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const TOOLS = ['mcp__codex__codex', 'mcp__codex__codex-reply', 'mcp__codex__codex-wait', 'Skill'];

/** Each step gets the last tool result, parsed. */
async function setUp(steps) {
  const world = createWorld();
  const codex = await addCodex(world, { viaNpm: true });
  const claude = await addClaude(world, ({ tools, messages }) => {
    const results = messages.flatMap(({ content }) => content).filter((block) => block.type === 'tool_result');
    const text = JSON.stringify(results.map(({ content }) => content));
    const last = (name) => [...text.matchAll(new RegExp(`${name}\\\\":\\\\"([\\w-]+)`, 'g'))].at(-1)?.[1];
    return tools?.length ? steps[results.length]?.(last) : undefined;
  });
  await installWarm(world);
  return { world, codex, claude };
}

test('each turn is one row with its skill and its own tokens, through a resume, a fallback and a background call', async () => {
  const reply = (input) => (last) => ({
    tool: TOOLS[1],
    input: { threadId: last('threadId'), prompt: 'more', ...input },
  });
  const { world, codex, claude } = await setUp([
    () => ({ tool: TOOLS[0], input: { prompt: 'look' } }),
    reply({}),
    reply({ sandbox: 'danger-full-access' }),
    reply({}),
    reply({ background: true }),
    (last) => ({ tool: TOOLS[2], input: { jobId: last('jobId') } }),
  ]);
  const using = (input, step = {}) => ({ ...step, usage: { input } });
  codex.enqueue(using(1000), using(2000, { shell: 'touch made' }), using(300), MODEL_LIMIT, using(4000), using(5000));
  await claude.ask('/codex-followup go', TOOLS);

  const columns = 'skill, outcome, inputTokens, sandbox, origin, viaAgent';
  const turn = (outcome, inputTokens) => ({
    skill: 'codex-followup',
    outcome,
    inputTokens,
    sandbox: 'read-only',
    origin: 'tandem',
    viaAgent: false,
  });
  const expected = [turn('ok', 1000), turn('ok', 2300), turn('fallback', null), turn('ok', 4000), turn('ok', 5000)];
  expect(await world.query(`select ${columns} from turns where agent = 'codex' order by startedAt`)).toEqual(expected);
  expect(new Set(world.rows().map(({ observer }) => observer))).toEqual(new Set(['runner', 'hook']));
  await world.ok(['import']);
  expect(await world.query(`select ${columns} from turns where agent = 'codex' order by startedAt`)).toEqual(expected);
  expect(await world.query('select turnCount from threads')).toEqual([{ turnCount: 4 }]);
  expect(filesUnder(world.project)).toEqual([]);
});

test.each(['SIGINT', 'SIGKILL'])('%s to Claude Code leaves no process of the turn', async (signal) => {
  const { world, codex, claude } = await setUp([() => ({ tool: TOOLS[0], input: { prompt: 'look' } })]);
  codex.enqueue({ shell: 'sleep 600', args: { yield_time_ms: 30_000 } }, { hang: true });
  const host = claude.run(['-p', '--allowedTools', TOOLS[0]], { input: 'go' });
  await expect.poll(() => agentProcesses(world), { timeout: 60_000 }).toContain('sleep 600');
  host.kill(signal);
  await host;
  await expect.poll(() => agentProcesses(world), { timeout: 30_000 }).toEqual([]);
  await expect
    .poll(async () => (await world.json(['jobs', 'list']))[0].state, { timeout: 30_000 })
    .toMatch(/cancelled|lost/);
  expect(await world.query('select count(*) as turns from turns')).toEqual([{ turns: 1 }]);
});
