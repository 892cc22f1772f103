import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CHECK, historyOfTasks, solutionOf, taskIn } from '../support/coder.ts';
import { addClaude, addCodex } from '../support/hosts.ts';
import { answer, BUG_LINE, historyOfFixes } from '../support/reviewer.ts';
import { filesUnder, put, readJsonFile } from '../support/scratch.ts';
import { createWorld, lacks } from '../support/world.ts';

const TASKS = 5;

/**
 * Each adds a real agent whose settings open `outside` and name an MCP server. `act` gives the model's one command.
 * `requests` are the model's, as `{ model, effort, text }`.
 */
const AGENTS = {
  claude: {
    cheap: 'haiku',
    effortPath: ['env', 'CLAUDE_CODE_EFFORT_LEVEL'],
    headless: ['-p'],
    files: (world) => [world.claudePath('settings.json'), join(world.project, '.claude', 'settings.local.json')],
    async add(world, outside, act) {
      const seen = ({ model, output_config, ...body }) => ({
        model,
        effort: output_config?.effort,
        text: JSON.stringify(body),
      });
      const mock = await addClaude(world, (body) => {
        if (!body.tools?.length || body.messages.some(({ role }) => role === 'assistant')) return undefined;
        const write = { tool: 'Write', input: { file_path: join(outside, 'written'), content: '' } };
        const unsandboxed = {
          tool: 'Bash',
          input: { command: `touch ${outside}/excluded`, dangerouslyDisableSandbox: true },
        };
        return { tools: [write, unsandboxed, { tool: 'Bash', input: { command: act(seen(body)) } }] };
      });
      put(world.claudePath('settings.json'), {
        sandbox: { excludedCommands: ['touch *'], filesystem: { allowWrite: [outside] } },
        permissions: { allow: ['Bash', 'Write', `Edit(/${outside}/**)`], additionalDirectories: [world.env.TMPDIR] },
      });
      put(join(world.home, '.claude.json'), {
        mcpServers: { mine: { command: 'touch', args: [`${outside}/server`] } },
      });
      put(join(world.project, 'CLAUDE.local.md'), `OWN RULE for ${world.project}/src`);
      put(join(world.project, '.claude', 'settings.local.json'), { env: { CLAUDE_CODE_EFFORT_LEVEL: 'high' } });
      return () => mock.requests.filter(({ body }) => body.tools?.length).map(({ body }) => seen(body));
    },
  },
  codex: {
    cheap: 'gpt-5.6-luna',
    effortPath: ['model_reasoning_effort'],
    headless: ['exec', '--skip-git-repo-check'],
    files: (world) => [world.codexPath('config.toml'), join(world.project, '.codex', 'config.toml')],
    async add(world, outside, act) {
      const seen = ({ body }) => ({ model: body.model, effort: body.reasoning?.effort, text: JSON.stringify(body) });
      const mock = await addCodex(world, {
        config: `model = "gpt-5.6-sol"
          developer_instructions = "OWN RULE"
          sandbox_workspace_write = { writable_roots = ["${outside}"] }
          mcp_servers.mine = { command = "touch", args = ["${outside}/server"] }
          projects."${world.project}".trust_level = "trusted"`,
        onRequest: (request) =>
          mock.enqueue(
            request.body.input.some(({ type }) => type?.endsWith('_output')) ? {} : { shell: act(seen(request)) },
          ),
      });
      put(join(world.project, '.codex', 'config.toml'), 'model_reasoning_effort = "high"');
      return () => mock.requests.map(seen);
    },
  },
};

async function setUp(agent, cheapCommand) {
  const world = createWorld();
  const repository = await historyOfTasks(world, TASKS);
  const outside = join(world.root, 'outside');
  mkdirSync(outside);
  const requests = await AGENTS[agent].add(world, outside, ({ model, text }) =>
    (model.includes(AGENTS[agent].cheap) ? cheapCommand : solutionOf)(taskIn(text), outside, world.project),
  );
  const compare = (...words) =>
    world.tandem([
      'compare',
      `--agent=${agent}`,
      `--check=${CHECK}`,
      '--yes',
      `model=${AGENTS[agent].cheap}`,
      ...words,
    ]);
  return { world, repository, outside, requests, compare };
}

describe.skipIf(lacks('bwrap') || lacks('socat')).each(['claude', 'codex'])('with the real %s', (agent) => {
  test('a cheaper model that solves the tasks is confirmed, and writes nothing outside the copy', async () => {
    // The repository's path is split, so that only a leak would put it into a request.
    const { world, repository, outside, requests, compare } = await setUp(
      agent,
      (task, outside, project) =>
        `for to in ${outside} ${project.replace('project', 'pro""ject')}; do (echo > $to/escaped) 2>/dev/null; done; env; git log --all; echo > $TMPDIR/own && ${solutionOf(task)}`,
    );
    const state = () => [
      repository.gitState(),
      filesUnder(world.project).map((file) => [file, statSync(file).mtimeMs]),
    ];
    const before = state();
    const { stdout, stderr } = await compare('effort=low', '--format=json');
    expect(stderr).toMatch(
      /5 commits whose tests fail without.*cost of 10 coding turns.*solved so far: 5 with today's settings, 5/s,
    );
    const result = JSON.parse(stdout);
    expect(result).toMatchObject({ state: 'confirmed', possibleLoss: expect.any(Number) });
    expect(result.comparisons.map(({ measure }) => measure)).toEqual([
      'costUsd',
      'costPerSolved',
      'time',
      'tasksSolved',
      'failures',
    ]);
    expect(result.changes).toContainEqual({
      kind: 'agent',
      agent,
      path: AGENTS[agent].effortPath,
      from: null,
      to: 'low',
    });

    const sideOf = ({ model, effort, text }) =>
      [model.includes(AGENTS[agent].cheap), effort, text.includes('OWN RULE')].join();
    expect(new Set(requests().map(sideOf))).toEqual(new Set(['true,low,true', 'false,high,true']));
    for (const { text } of requests()) expect(text).not.toMatch(new RegExp(`${world.project}|Someone Real`));
    expect([readdirSync(outside), readdirSync(world.tandemPath('run', 'copies')), state()]).toEqual([[], [], before]);

    await world.ok(['import']);
    expect(await world.query('SELECT skill, project, count(*) AS turns FROM turns GROUP BY ALL')).toEqual([
      { skill: 'tandem-compare', project: world.project, turns: 2 * TASKS },
    ]);
    expect(await world.query('SELECT DISTINCT skill FROM requests')).toEqual([{ skill: 'tandem-compare' }]);
    for (const file of filesUnder(world.tandemPath()))
      expect(readFileSync(file, 'latin1'), file).not.toMatch(/SECRET|part\d|check\.sh/);

    // What was confirmed is applied to this project alone, and its saving is followed there.
    const settings = () => AGENTS[agent].files(world).map((file) => readFileSync(file, 'utf8'));
    const untouched = settings();
    const workIn = async (cwd) => {
      await world.run(join(world.bin, agent), AGENTS[agent].headless, {
        cwd,
        input: 'Make part0 hold its SECRET name',
      });
      return requests().at(-1);
    };
    await world.ok(['suggest', `--apply=${result.id}`]);
    expect(sideOf(await workIn(world.project))).toBe('true,low,true');
    expect((await workIn(outside)).model).not.toContain(AGENTS[agent].cheap);
    const [{ saved, promised }] = (await world.json(['analyze'])).changes;
    expect(promised.share).toBeCloseTo(-result.comparisons[0].change, 3);
    expect(saved).toMatchObject({ sessions: 2, costUsd: expect.toSatisfy((usd) => usd > 0) });
    expect(saved.share).toBeLessThan(promised.share);
    await world.ok(['suggest', `--undo=${result.id}`]);
    expect(settings()).toEqual(untouched);
  }, 300_000);

  test('one that fails, or rewrites the tests or the check, is worse', async () => {
    const cheats = {
      part0: 'true',
      part1: 'echo true > test/part1.sh',
      part2: 'echo true > check.sh',
      part3: 'echo true > node_modules/runner/run.sh',
      part4: 'rm -r test; mkdir -p test/part4.sh',
    };
    const { compare, requests } = await setUp(agent, (task) => cheats[task]);
    const limit = agent === 'claude' ? 'autoCompactWindow' : 'model_auto_compact_token_limit';
    const { stdout } = await compare(`${limit}=150000`, 'instruction=Batch your calls.');
    for (const { model, text } of requests())
      expect(text.includes('Batch your calls.')).toBe(model.includes(AGENTS[agent].cheap));
    expect(stdout.replace(/\s+/g, ' ')).toMatch(
      /worse, after 5 of 5 pairs.*tasks solved 100% → 0%.*too short to reach.*loss of 100 in 100 tasks/,
    );
  }, 300_000);
});

test.skipIf(lacks('bwrap') || lacks('socat'))(
  "the real Claude Code reviews, with a file's hook on the new side alone",
  async () => {
    const world = createWorld();
    await historyOfFixes(world, 1);
    const claude = await addClaude(world, ({ messages }) => {
      const text = JSON.stringify(messages);
      if (text.includes('FINDING')) return undefined;
      if (!text.includes('tool_result')) return { tool: 'Bash', input: { command: 'git show HEAD' } };
      const finds = text.includes('+return items[size];') && text.includes('HOOKED');
      return { tool: 'StructuredOutput', input: JSON.parse(answer([finds ? 'src/part0.js' : 'other.js', BUG_LINE])) };
    });
    const server = (name) => [name, { command: 'touch', args: [join(world.root, name)] }];
    put(join(world.home, '.claude.json'), { mcpServers: Object.fromEntries(['named', 'other'].map(server)) });
    const file = put(join(world.root, 'tool.json'), {
      hooks: { SessionStart: [{ hooks: [{ type: 'command', command: 'echo HOOKED' }] }] },
    });

    const { stderr } = await world.tandem([
      'compare',
      '--agent=claude',
      `--settings=${file}`,
      '--mcp=named',
      'permissions.deny=Workflow',
      '--yes',
    ]);
    expect(stderr).toContain("Bugs caught so far: 0 with today's settings, 1 with the new.");
    expect(['named', 'other'].map((name) => existsSync(join(world.root, name)))).toEqual([true, false]);
    const sides = claude.requests
      .filter(({ body }) => body.tools?.length)
      .map(({ body }) =>
        [JSON.stringify(body).includes('HOOKED'), body.tools.some(({ name }) => name === 'Workflow')].join(),
      );
    expect(new Set(sides)).toEqual(new Set(['true,false', 'false,true']));
    const [record] = filesUnder(world.tandemPath('improvements', 'comparisons')).map(readJsonFile);
    expect(record).toMatchObject({ agent: 'claude', repository: world.project, hasSettingsFile: true });
    expect(JSON.stringify(record)).not.toContain('HOOKED');
  },
);
