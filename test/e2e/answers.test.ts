// A turn that answers more than once, with the pinned agents and scripted models.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { answersIn } from '../../src/agents/answers.ts';
import { streamReader } from '../../src/agents/claude/headless.ts';
import { finding, lastPrompt, PLAN, planned, reviewed, reviewedProject } from '../support/collab.ts';
import { ALL_CODEX_VERSIONS, addClaude, addCodex } from '../support/hosts.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { put } from '../support/scratch.ts';
import { until, watchWorld } from '../support/watch.ts';
import { createWorld } from '../support/world.ts';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const said = (text, phase?) => ({
  type: 'message',
  role: 'assistant',
  phase,
  content: [{ type: 'output_text', text }],
});
/** A call of which Codex's stream shows nothing. */
const unseenCall = (call_id) => ({ type: 'function_call', call_id, name: 'no_such_tool', arguments: '{}' });
const isFound = async (world, word) => (await world.json(['threads', 'search', word])).length === 1;

/** The model holds back the step until `steer` has corrected the running job. */
function heldForSteer(world, codex, step) {
  let release = () => {};
  const heldUntil = new Promise<void>((resolve) => {
    release = resolve;
  });
  const steer = async (requests, text = 'Leave the walrus alone') => {
    await until(() => codex.requests.length === requests);
    const [{ jobId }] = await world.json(['jobs', 'list']);
    await world.ok(['jobs', 'steer', jobId, text]).finally(release);
  };
  return [{ ...step, heldUntil }, steer];
}

describe.each(ALL_CODEX_VERSIONS)('on Codex %s', (version) => {
  test('a corrected turn gives both answers and no commentary, however its result is read', async () => {
    const world = createWorld();
    const codex = await addCodex(world, { version });
    const [looking, steerEarly] = heldForSteer(world, codex, { items: [said('Looking.'), unseenCall('a')] });
    const [answer, steerLate] = heldForSteer(world, codex, { text: 'A stale cookie.' });
    const more = { items: [said('One moment.', 'commentary'), said('Checking.'), unseenCall('b')] };
    codex.enqueue(looking, answer, more, { text: 'Understood.' });
    const bridge = await connectBridge(world);
    const images = [put(join(world.project, 'a.png'), Buffer.from(PIXEL, 'base64'))];
    const ask = () => bridge.call('codex', { prompt: 'Why does the puffin fail?', images, requestId: 'once' });
    const [live] = await Promise.all([ask(), steerEarly(1, 'Hurry, narwhal').then(() => steerLate(2))]);

    const results = [live, await ask(), await world.json(['jobs', 'wait', live.jobId])];
    expect(results.map(({ content }) => content)).toEqual(Array(3).fill('A stale cookie.\n\nUnderstood.'));
    expect(await world.ok(['threads', 'show', live.threadId])).toContain('A stale cookie. Understood.');
    expect(await isFound(world, 'puffin narwhal walrus')).toBe(true);
  });
});

test.each([
  ['a finding, then a clean list', reviewed(finding('Off by one')), reviewed(), 'fail', /Off by one/],
  ['a finding, then prose', reviewed(finding('Off by one')), { text: 'Noted.' }, 'fail', /Off by one.*Noted/s],
  ['a nit, then prose', reviewed(finding('Typo', 'P4')), { text: 'It is worse.' }, 'unknown', /Typo.*worse/s],
  ['two clean lists', reviewed(), reviewed(), 'pass', /^Verdict: pass\nReviewed/],
])('a corrected review keeps %s', async (_, first, second, verdict, content) => {
  const { world, codex, write } = await reviewedProject([]);
  write({ 'a.txt': 'two\n' });
  const [held, steer] = heldForSteer(world, codex, first);
  codex.enqueue(held, second);
  const [{ stdout }] = await Promise.all([world.tandem(['review', '--format=json']), steer(1)]);
  expect(JSON.parse(stdout)).toMatchObject({ verdict, content: expect.stringMatching(content) });
  expect(lastPrompt(codex.requests[1])).toMatch(/^Leave the walrus alone\n\n.*whole answer/);
});

test('a plan outlasts an answer that only acknowledges a correction', async () => {
  const { world, codex } = await reviewedProject([]);
  world.configure({ patterns: ['collab'] });
  const [held, steer] = heldForSteer(world, codex, planned());
  codex.enqueue(held, planned({ files: [], risks: [], tests: [] }));
  const bridge = await connectBridge(world);
  const { run } = await bridge.call('codex-collab', { action: 'start', workflow: 'codex-leads' });
  const [{ plan }] = await Promise.all([bridge.call('codex-collab', { action: 'plan', run, prompt: 'p' }), steer(1)]);
  expect([plan, codex.requests.length]).toEqual([PLAN, 2]);
});

test('a supervisor hears of a question that came before the acknowledgement', async () => {
  const world = watchWorld();
  const codex = await addCodex(world);
  const [held, steer] = heldForSteer(world, codex, { text: 'Which branch?' });
  codex.enqueue(held, { text: 'Understood.' });
  const watchId = await world.supervise('task');
  await steer(1);
  expect(await world.json(['watch', 'handle', await world.wait(watchId)])).toMatchObject({
    event: { kind: 'question' },
    preview: 'Which branch?\n\nUnderstood.',
  });
});

const streamJson = ['-p', '--output-format=stream-json', '--verbose', '--allowedTools=Bash'];

test("Claude's answer is kept beside the one that follows a background task", async () => {
  const world = createWorld();
  const task = { text: 'Starting.', tool: 'Bash', input: { command: 'sleep 2', run_in_background: true } };
  const claude = await addClaude(world, [task, { text: 'A stale cookie.' }, { text: 'The build passed.' }]);
  const lines = (await claude.run(streamJson, { input: 'Why?', reject: true })).stdout.split('\n');
  const read = streamReader();
  const events = lines.flatMap((line) => read(line));
  expect(events.filter(({ type }) => type === 'ended')).toHaveLength(2);
  expect(answersIn(events)).toEqual(['A stale cookie.', 'The build passed.']);
  const { threadId } = events.find(({ type }) => type === 'thread');
  const { turns } = await world.json(['threads', 'show', threadId]);
  expect(turns.map(({ answer }) => answer)).toEqual(['A stale cookie. The build passed.']);
});

test('a search finds what was typed while Claude worked, whatever came with it', async () => {
  const world = createWorld();
  const claude = await addClaude(world, [{ tool: 'Bash', input: { command: 'true' }, delayMs: 1500 }]);
  const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PIXEL } };
  const document = { type: 'document', source: { type: 'text', media_type: 'text/plain', data: 'attached' } };
  const text = (text) => ({ type: 'text', text });
  const running = claude.run([...streamJson, '--input-format=stream-json'], { input: undefined, stdin: 'pipe' });
  const say = (content) =>
    running.stdin.write(`${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\n`);
  say([image, text('lamp')]);
  await until(() => claude.requests.some(({ body }) => body.tools?.length));
  for (const content of ['foghorn', [text('buoy'), image], [document, text('anchor'), text('keel')]]) say(content);
  running.stdin.end();
  await running;
  expect([await isFound(world, 'lamp foghorn buoy anchor keel'), await isFound(world, 'attached')]).toEqual([
    true,
    false,
  ]);
});
