// What running Codex over its app server adds, with each pinned Codex and a mock of its model.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import * as z from 'zod/mini';
import { DECLINES } from '../../src/agents/codex/app-server.ts';
import { NOTIFICATIONS } from '../../src/agents/codex/notifications.ts';
import { accountLimitsSchema } from '../../src/agents/codex/queries.ts';
import { layersSchema } from '../../src/agents/codex/rights.ts';
import { loadedSchema } from '../../src/agents/codex/turn.ts';
import { ALL_CODEX_VERSIONS, addCodex } from '../support/hosts.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { MODEL_LIMIT } from '../support/mock-openai.ts';
import { folderIn } from '../support/repository.ts';
import { filesUnder, put, readJsonFile } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const PIXEL = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);
const eventually = (read) => expect.poll(read, { timeout: 30_000 });

/** The path of every field that a JSON Schema names, in any of its alternatives. */
function fieldsOf(schema, root = schema, depth = 0) {
  if (depth > 5 || typeof schema !== 'object' || !schema) return [];
  if (schema.$ref)
    return fieldsOf(
      schema.$ref
        .split('/')
        .slice(1)
        .reduce((node, key) => node[key], root),
      root,
      depth,
    );
  const alternatives = [schema.anyOf, schema.oneOf, schema.allOf, schema.items]
    .flat()
    .flatMap((inner) => fieldsOf(inner, root, depth));
  const own = Object.entries(schema.properties ?? {}).flatMap(([name, inner]) => [
    name,
    ...fieldsOf(inner, root, depth + 1).map((path) => `${name}.${path}`),
  ]);
  return [...alternatives, ...own];
}

describe.each(ALL_CODEX_VERSIONS)('on Codex %s', (version) => {
  async function setUp() {
    const world = createWorld();
    return { world, codex: await addCodex(world, { version }) };
  }

  test('what Tandem sends and reads is in the schema that this Codex generates', async () => {
    const { world, codex } = await setUp();
    const folder = join(world.root, 'schema');
    await codex.run(['app-server', 'generate-json-schema', '--experimental', '--out', folder], { reject: true });
    const schemaOf = (name) => readJsonFile(filesUnder(folder).find((file) => file.endsWith(`/${name}.json`)));
    const ajv = new Ajv({ strict: false, validateFormats: false });

    const sentLog = join(world.root, 'sent');
    world.env.CODEX_BIN = put(join(world.root, 'tap'), `#!/bin/sh\ntee -a ${sentLog} | ${world.bin}/codex "$@"\n`, {
      mode: 0o755,
    });
    if (version !== '0.132.0') put(world.codexPath('rules', 'default.rules'), 'prefix_rule(pattern=["ls"])\n');
    const { threadId } = await world.json([
      'run',
      '--effort=low',
      '--image',
      put(join(world.root, 'a.png'), PIXEL),
      'look',
    ]);
    codex.enqueue({ hang: true, times: 'always' });
    const { jobId } = await world.json(['run', '--background', '--thread', threadId, 'more']);
    await world.ok(['jobs', 'steer', jobId, 'hurry']);
    expect(await world.json(['jobs', 'list'])).toContainEqual(expect.objectContaining({ jobId, state: 'running' }));
    await world.ok(['jobs', 'cancel', jobId]);
    await world.tandem(['quota', '--live']);
    const requests = readFileSync(sentLog, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .filter(({ id }) => id);
    expect(requests.map(({ method }) => method)).toEqual(
      expect.arrayContaining([
        'config/read',
        'thread/start',
        'thread/resume',
        'turn/start',
        'turn/steer',
        'turn/interrupt',
        'account/rateLimits/read',
      ]),
    );
    const client = schemaOf('ClientRequest');
    const isValid = ajv.compile(client);
    for (const request of requests) {
      const known = fieldsOf(
        client.oneOf.find(({ properties }) => properties.method.enum[0] === request.method),
        client,
      );
      const unknown = Object.keys(request.params ?? {}).filter((name) => !known.includes(`params.${name}`));
      expect([request.method, isValid(request), unknown]).toEqual([request.method, true, []]);
    }

    const server = schemaOf('ServerNotification');
    const read = [
      ...Object.entries(NOTIFICATIONS).map(([method, ours]) => [
        ours,
        fieldsOf(server.oneOf.find(({ properties }) => properties.method.enum[0] === method).properties.params, server),
      ]),
      ...Object.entries({
        ThreadStartResponse: loadedSchema,
        ThreadResumeResponse: loadedSchema,
        ConfigReadResponse: layersSchema,
        GetAccountRateLimitsResponse: accountLimitsSchema,
      }).map(([name, ours]) => [ours, fieldsOf(schemaOf(name))]),
    ];
    for (const [ours, theirs] of read)
      expect(fieldsOf(z.toJSONSchema(ours, { io: 'input' })).filter((path) => !theirs.includes(path))).toEqual([]);

    const asked = schemaOf('ServerRequest').oneOf;
    for (const [method, answer] of Object.entries(DECLINES)) {
      const name = asked
        .find(({ properties }) => properties.method.enum[0] === method)
        .properties.params.$ref.replace(/.*\/|Params$/g, '');
      expect([method, ajv.validate(schemaOf(`${name}Response`), answer)]).toEqual([method, true]);
    }
  });

  test('a correction reaches the next request of the same turn, from any process, and no disk', async () => {
    const { world, codex } = await setUp();
    const gate = join(world.root, 'gate');
    // A newer Codex stops waiting for a command when it is steered.
    codex.enqueue({ shell: `until [ -e ${gate} ]; do sleep 0.1; done`, args: { yield_time_ms: 30_000 }, times: 3 });
    const bridge = await connectBridge(world);
    const running = bridge.call('codex', { prompt: 'go' });
    await eventually(() => codex.requests).toHaveLength(1);
    const [{ jobId }] = await world.json(['jobs', 'list']);
    await world.ok(['jobs', 'steer', jobId, 'CANARY-ONE']);
    await (await connectBridge(world)).call('codex-steer', { jobId, text: 'CANARY-TWO' });
    put(gate, '');
    const reply = await running;
    expect([reply.outcome, reply.warnings ?? []]).toEqual(['ok', []]);
    expect(JSON.stringify(codex.requests.at(-1).body)).toMatch(/CANARY-ONE.*CANARY-TWO/);
    expect(world.rows()).toHaveLength(1);
    expect(filesUnder(world.tandemPath()).filter((file) => readFileSync(file).includes('CANARY'))).toEqual([]);
    expect((await world.tandem(['jobs', 'steer', jobId, 'late'])).stderr).toContain('is not running');
  });

  test('an image goes with the prompt, and a file that is none is refused', async () => {
    const { world, codex } = await setUp();
    put(join(world.project, 'shot.png'), PIXEL);
    const bridge = await connectBridge(world);
    await bridge.call('codex', { prompt: 'what is this', images: ['shot.png'] });
    expect(JSON.stringify(codex.requests[0].body)).toContain('"image_url":"data:image/png;base64,');
    expect(
      await bridge.error('codex', { prompt: 'go', images: [put(join(world.project, 'fake.png'), 'text')] }),
    ).toContain('is no PNG');
    expect(codex.requests).toHaveLength(1);
  });

  test('a tool call that Codex refused for lack of approval shows in the reply', async () => {
    const { world, codex } = await setUp();
    const command = JSON.stringify([join(import.meta.dirname, '../../dist/tandem.js'), 'mcp', '--agent=claude']);
    put(
      world.codexPath('config.toml'),
      `\n[mcp_servers.other]\ncommand = "node"\nargs = ${command}\nrequired = true\n`,
      { flag: 'a' },
    );
    const viaCode = {
      type: 'custom_tool_call',
      call_id: 'c1',
      name: 'exec',
      input: 'await tools.mcp__other__claude_session({ action: "reset" })',
    };
    const namespace = version === '0.132.0' ? 'mcp__other__' : 'mcp__other';
    codex.enqueue(
      version === '0.177.4'
        ? { items: [viaCode] }
        : { call: { name: 'claude_session', namespace, args: { action: 'reset' } } },
    );
    expect((await world.json(['run', 'go'])).warnings).toEqual([
      'Codex refused for lack of approval: other.claude_session.',
    ]);
  });
});

const reached = (reason) => ({ error: 'usage_limit', headers: { 'x-codex-rate-limit-reached-type': reason } });

test.each([
  [{ error: 'usage_limit' }, 'quota', 1, 'covers every model'],
  [reached('workspace_member_credits_depleted'), 'quota', 1, 'out of credits'],
  [reached('workspace_owner_usage_limit_reached'), 'quota', 1, 'can raise it'],
  [MODEL_LIMIT, 'quota', 2, 'Name another model'],
  [{ error: 'rate_limit' }, 'rate_limit', 2, 'passes by itself'],
  [{ error: 'unauthorized' }, 'auth', 1, 'codex login'],
])('%j is %s, tries %i models, and has its own next step', async (step, errorKind, models, nextStep) => {
  const world = createWorld();
  const codex = await addCodex(world, { script: [{ ...step, times: 'always' }] });
  const result = JSON.parse((await world.tandem(['run', '--format=json', 'go'])).stdout);
  expect(result).toMatchObject({ errorKind, error: expect.stringContaining(nextStep) });
  expect(new Set(codex.requests.map(({ body }) => body.model)).size).toBe(models);
});

test("a hold is one account's, or one model's, and quota, status and doctor show it", async () => {
  const world = createWorld();
  const codex = await addCodex(world, { script: [{ ...MODEL_LIMIT, times: 2 }] });
  const exitOf = async (args, env?) => (await world.tandem(['run', ...args, 'go'], { env })).exitCode;
  expect([await exitOf([]), await exitOf([]), codex.requests.length]).toEqual([1, 1, 2]);
  expect(await exitOf(['--model=gpt-6-luna'])).toBe(0);
  codex.enqueue({ error: 'usage_limit' });
  expect([await exitOf(['--model=gpt-6-luna']), await exitOf(['--model=gpt-6-sol']), codex.requests.length]).toEqual([
    1, 1, 4,
  ]);
  for (const command of ['quota', 'status', 'doctor'])
    expect((await world.tandem([command])).stdout).toContain("Codex's turns are held until");
  const CODEX_HOME = join(world.root, 'second');
  put(join(CODEX_HOME, 'config.toml'), readFileSync(world.codexPath('config.toml')));
  expect(await exitOf([], { CODEX_HOME })).toBe(0);
});

test('jobs undo takes back a write turn, and refuses by name a file that was edited since', async () => {
  const world = createWorld();
  const codex = await addCodex(world, { script: [{ shell: 'echo codex > a; echo new > b; rm c' }] });
  const project = folderIn(world);
  await project.commit({ a: 'committed\n', c: 'kept\n' });
  project.write({ a: 'mine\n' });
  const { jobId } = await world.json(['run', '--sandbox=workspace-write', 'edit']);
  project.write({ b: 'edited since\n' });
  expect(await world.tandem(['jobs', 'undo', jobId])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/\bb\b/),
  });
  expect(project.read('a')).toBe('codex\n');
  project.write({ b: 'new\n' });
  await world.ok(['jobs', 'undo', jobId]);
  expect([project.read('a'), await project.git('status', '--short'), codex.requests.length]).toEqual([
    'mine\n',
    ' M a',
    2,
  ]);
});
