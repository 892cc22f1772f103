// The whole loop with each real agent: its history gives advice, the advice changes its requests, and an undo ends that.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { undoDecision } from '../../src/improve/decisions/decide.ts';
import { applyCandidate } from '../support/decisions.ts';
import { addClaude, addCodex, CODEX_VERSIONS } from '../support/hosts.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const read = (path) => readFileSync(path, 'utf8');
/** The oldest Codex adds this to its file by itself as it starts. */
const CODEXS_OWN_EDIT = 'personality = "pragmatic"\n';
/** Three long outputs, which the requests after them carry along. */
const COMMANDS = [...Array(3).fill('seq 100000 104000'), ...Array(7).fill('true')];
const contextAt = (step) => 10_000 + 7000 * Math.min(step, 3);

async function expectLoop(world, id, file, sizeOfNextOutput) {
  const uncut = await sizeOfNextOutput();
  const before = existsSync(file) && read(file);
  expect((await world.json(['analyze'])).candidates.map((candidate) => candidate.id)).toContain(id);
  expect(await world.ok(['suggest', `--apply=${id}`, '--dry-run'])).toContain(`File: ${file}`);
  expect(existsSync(file) && read(file)).toBe(before);

  await world.ok(['suggest', `--apply=${id}`]);
  expect(await sizeOfNextOutput()).toBeLessThan(uncut * 0.6);
  expect((await world.json(['analyze'])).changes).toMatchObject([{ id, inForce: { state: 'yes' } }]);

  await world.ok(['suggest', `--undo=${id}`]);
  expect(existsSync(file) && read(file).replace(CODEXS_OWN_EDIT, '')).toBe(before);
  expect(await sizeOfNextOutput()).toBeGreaterThan(uncut * 0.95);
}

test.each(CODEX_VERSIONS)('Codex %s sends less of a long output after the apply', async (version) => {
  const world = createWorld();
  const codex = await addCodex(world, { version, config: '# mine\nmodel = "gpt-5.5"' });
  async function session(commands) {
    const usage = (step) => ({ input: contextAt(step), cached: step && contextAt(step - 1), output: 20 });
    codex.enqueue(...commands.map((shell, step) => ({ shell, usage: usage(step) })), {
      text: 'done',
      usage: usage(commands.length),
    });
    await codex.run(['exec', '--skip-git-repo-check', '-s', 'read-only', 'count'], { reject: true });
    return JSON.stringify(codex.requests.at(-1).body.input.at(-1)).length;
  }
  await session(COMMANDS);
  await expectLoop(world, 'large-tool-output:codex', world.codexPath('config.toml'), () =>
    session(COMMANDS.slice(0, 1)),
  );
});

test('Claude Code sends less of a long output after the apply', async () => {
  const world = createWorld();
  const usage = (step) => ({
    input_tokens: 5,
    cache_read_input_tokens: step && contextAt(step - 1),
    cache_creation_input_tokens: contextAt(step) - (step && contextAt(step - 1)),
  });
  const steps = COMMANDS.map((command, step) => ({ tool: 'Bash', input: { command }, usage: usage(step) }));
  const claude = await addClaude(world, { 'long work': steps, 'one command': steps.slice(0, 1) });
  await claude.ask('long work', ['Bash']);
  await expectLoop(world, 'large-tool-output:claude', world.claudePath('settings.json'), async () => {
    await claude.ask('one command', ['Bash']);
    const blocks = claude.requests
      .findLast(({ body }) => body.tools?.length)
      .body.messages.flatMap(({ content }) => content);
    return JSON.stringify(blocks.find(({ type }) => type === 'tool_result')).length;
  });
});

test.each(CODEX_VERSIONS)(
  "Codex %s says which project wins, and sends an instruction after the user's own",
  async (version) => {
    const world = createWorld();
    const cwd = vi.spyOn(process, 'cwd').mockReturnValue(world.project);
    world.cleanups.push(() => cwd.mockRestore());
    const codex = await addCodex(world, { version, config: 'developer_instructions = "My own."' });
    const changes = [{ kind: 'instruction', agent: 'codex', from: null, to: 'Wait longer.' }];
    const apply = () =>
      applyCandidate({ candidate: { id: 'polling', rule: 'polling', also: [], changes }, asOf: Date.now() });
    async function sent() {
      await codex.run(['exec', '--skip-git-repo-check', '-s', 'read-only', 'hello'], { reject: true });
      return JSON.stringify(codex.requests.at(-1).body);
    }
    // Codex ignores the settings of a project until it is trusted.
    const theirs = put(join(world.project, '.codex', 'config.toml'), 'developer_instructions = "Theirs."');
    await apply();
    expect(await sent()).toContain('My own.\\n\\nWait longer.');
    await undoDecision('polling');
    expect(await sent()).toContain('"My own."');

    put(world.codexPath('config.toml'), `[projects."${world.project}"]\ntrust_level = "trusted"\n`, { flag: 'a' });
    await expect(apply()).rejects.toThrow(`would be overridden by ${theirs}.`);
    expect(await sent()).toContain('"Theirs."');
  },
);

test("a project's own limit is named once Codex trusts the project, though the sessions never reach either", async () => {
  const world = createWorld();
  const codex = await addCodex(world, { config: 'model = "gpt-5.5"' });
  const changes = [{ kind: 'agent', agent: 'codex', path: ['tool_output_token_limit'], from: null, to: 2500 }];
  const mechanics = { before: { outputCap: 10_000 }, after: { outputCap: 2500 } };
  const candidate = { id: 'cap', rule: 'cap', measure: 'sessionCost', also: [], changes, mechanics };
  await applyCandidate({ candidate, asOf: Date.now() });
  const theirs = put(join(world.project, '.codex', 'config.toml'), 'tool_output_token_limit = 9000');
  async function verdictAfterSession() {
    await codex.run(['exec', '--skip-git-repo-check', '-s', 'read-only', 'hello'], { reject: true });
    return (await world.json(['suggest', '--history']))[0];
  }
  const untrusted = await verdictAfterSession();
  expect([untrusted.state, untrusted.note]).toEqual(['measuring', undefined]);
  put(world.codexPath('config.toml'), `[projects."${world.project}"]\ntrust_level = "trusted"\n`, { flag: 'a' });
  expect(await verdictAfterSession()).toMatchObject({ state: 'not-in-force', note: expect.stringContaining(theirs) });
});

function applyDirectly(world, change) {
  const cwd = vi.spyOn(process, 'cwd').mockReturnValue(world.project);
  world.cleanups.push(() => cwd.mockRestore());
  const candidate = { id: 'tried', rule: 'tried', also: [], changes: [{ kind: 'agent', ...change }] };
  return applyCandidate({ candidate, asOf: Date.now() });
}

async function lastRequestOf(claude) {
  await claude.ask('hello', []);
  return claude.requests.findLast(({ body }) => body.tools?.length).body;
}

test('Claude Code no longer offers the model a skill that advice has hidden', async () => {
  const world = createWorld();
  const claude = await addClaude(world, { hello: [] });
  put(world.claudePath('skills', 'unused', 'SKILL.md'), '---\nname: unused\ndescription: UNUSED-CANARY\n---\nText.\n');
  expect(JSON.stringify(await lastRequestOf(claude))).toContain('UNUSED-CANARY');
  const path = ['skillOverrides', 'unused'];
  await applyDirectly(world, { agent: 'claude', path, from: null, to: 'user-invocable-only' });
  expect(JSON.stringify(await lastRequestOf(claude))).not.toContain('UNUSED-CANARY');
});

test.each(CODEX_VERSIONS)('Codex %s leaves the premium tier, and takes "user" as its reviewer', async (version) => {
  const world = createWorld();
  const config = 'model = "gpt-5.5"\nservice_tier = "priority"\napprovals_reviewer = "auto_review"';
  const codex = await addCodex(world, { version, config });
  async function tier() {
    await codex.run(['exec', '--skip-git-repo-check', '-s', 'read-only', 'hello'], { reject: true });
    return codex.requests.at(-1).body.service_tier;
  }
  expect(await tier()).toBe('priority');
  await applyDirectly(world, { agent: 'codex', path: ['service_tier'], from: 'priority', to: 'default' });
  expect([undefined, 'default']).toContain(await tier());
  await undoDecision('tried');
  await applyDirectly(world, { agent: 'codex', path: ['approvals_reviewer'], from: 'auto_review', to: 'user' });
  // Codex does not start with a value that it does not know.
  expect(await tier()).toBe('priority');
});
