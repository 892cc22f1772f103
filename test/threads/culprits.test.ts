// The commands and files behind a cost, and the division of all use by tool.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { breakDown } from '../../src/analyze/breakdown.ts';
import { tellStory } from '../../src/analyze/threads/story.ts';
import { readConfig } from '../../src/config/store.ts';
import { importHistory } from '../../src/import/import.ts';
import { appendRequests } from '../../src/log/request-lines.ts';
import { describeStory } from '../../src/report/story.ts';
import { iso, Rollout, Session, T0 } from '../support/history.ts';
import { sessions } from '../support/requests.ts';
import { filesUnder, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const [HOUR, DAY] = [3_600_000, 86_400_000];
const WINDOW = [`--until=${iso(T0 + DAY)}`];
/** A token costs a cent, cached or not, so that every amount can be worked out by hand. */
const PRICE = { input: 10_000, cachedInput: 10_000, cacheWrite: 10_000, output: 10_000 };
const bash = (command, bytes = 0) => ['Bash', { command }, bytes];
const read = (file_path, bytes) => ['Read', { file_path }, bytes];

function pricedWorld() {
  const world = createWorld();
  world.configure({ prices: { 'claude-a': PRICE, 'model-a': PRICE } });
  return world;
}

/** Starts at 1,000 tokens, and makes a request for each step and one to answer. Four bytes are a token. */
function work(steps, session = new Session().prompt()) {
  let [cached, fresh] = [0, 1000];
  for (const step of [...steps, undefined]) {
    const [name, input, bytes, { isMiss, text = '' } = {}] = step ?? [];
    const usage = { cache_read_input_tokens: cached };
    session.respond(fresh, 10, { usage, calls: step ? [[name, input]] : [] });
    if (step) session.result(text.padEnd(bytes, 'x'));
    [cached, fresh] = isMiss ? [0, cached + fresh + bytes / 4] : [cached + fresh, bytes / 4];
  }
  return session;
}

async function shown({ id }) {
  await importHistory();
  const { story, incidents } = await tellStory(id, 1, undefined, true);
  return describeStory(story, incidents);
}

const byTool = async (options = {}) =>
  Object.fromEntries((await breakDown(['tool'], options, readConfig().settings)).rows.map((row) => [row.tool, row]));

test('runs of one command are grouped, and pay for every request that carries their output', async () => {
  const steps = [
    bash('cd app && npm test a 2>&1 | tail -50', 4000),
    bash('npm test b', 4000),
    bash('npm run build', 400),
    read('/work/app/src/db.ts', 800),
    read('/work/app/src/db.ts', 800),
  ];
  const text = await shown(work(steps).save(pricedWorld()));
  expect(text).toContain(
    'Costliest tool output\n  `npm test`, 2 times, $90.00\n  `src/db.ts`, 2 times, $6.00\n  `npm run build`, once, $3.00\n',
  );
  expect(text).toContain('Files that were read again\n  `src/db.ts`, once, $2.00\n');
});

test("a culprit's cost is marked where its model has no price", async () => {
  const text = await shown(work([bash('npm test', 4000)]).save(createWorld()));
  expect(text).toMatch(/`npm test`, once, ~/);
});

test('a poll is named after the command that it waited for, and a miss after what came before it', async () => {
  const inBackground = (id) => ({ text: `Command running in background with ID: ${id}. ` });
  const poll = ['TaskOutput', { task_id: 'b1' }, 0];
  const steps = [
    [...bash('cargo build', 48), inBackground('b1')],
    [...bash('sleep 1', 48), inBackground('b2')],
    poll,
    poll,
    ['mcp__db__query', {}, 0, { isMiss: true }],
  ];
  const text = await shown(work(steps).save(pricedWorld()));
  expect(text).toContain('Polls, by what they waited for\n  `cargo build`, 2 times, $20.68\n');
  expect(text).toContain('Cache misses with no pause, by what came just before\n  `mcp__db__query`, once, $10.24\n');
});

test('a miss after a pause is not listed, and a thread whose history is gone keeps its figures', async () => {
  const world = pricedWorld();
  const session = work([bash('make', 4000)]);
  session.now += HOUR;
  session.prompt().respond(2000, 10).save(world);
  expect(await shown(session)).toMatch(/^(?!.*Cache misses).*`make`/s);
  rmSync(session.path(world));
  expect(await shown(session)).toMatch(/^(?!.*make).*About \d+%/s);
});

test("Codex's commands, files and polls are named too", async () => {
  const rollout = new Rollout().begin();
  const calls = [
    ['exec_command', { cmd: 'pytest -x' }, 'Process running with session ID 7\n'],
    ['exec_command', { cmd: "sed -n '1,90p' api.py" }, ''],
    ['write_stdin', { session_id: 7, chars: '' }, ''],
  ];
  for (const [index, [name, input, head]] of calls.entries()) {
    const call_id = `call_${index}`;
    rollout.add('response_item', { type: 'function_call', name, call_id, arguments: JSON.stringify(input) });
    rollout.respond(10_000 + index * 1000, 10);
    rollout.add('response_item', { type: 'function_call_output', call_id, output: String(head).padEnd(4000, 'x') });
    rollout.now += 10;
  }
  const text = await shown(rollout.respond(13_000, 10).end().save(pricedWorld()));
  expect(text).toMatch(/Costliest tool output\n {2}`pytest -x`, .*\n {2}`api.py`, once/);
  expect(text).toContain('Polls, by what they waited for\n  `pytest -x`, once, $120');
});

test('advice names its culprits in the terminal alone, and as text', async () => {
  const world = pricedWorld();
  const steps = [
    ...Array(3).fill(bash("make canary '\u001b]0;a\u0007\u009b2J\u202e'", 28_000)),
    read('/canary.txt', 400),
  ];
  const [first] = [0, 1, 2, 3, 4].map((hour) =>
    work(steps, new Session({ at: T0 + hour * HOUR }).prompt('Canary \u001b[2Jtopic')).save(world),
  );
  const text = await world.ok(['analyze', '--save', ...WINDOW]);
  expect(text).toMatch(/Costliest long output:\n +- `make canary.*`, 15 times, \$3,150\n/);
  expect(text).toContain('↳ Canary topic');
  const told = [text, await world.ok(['suggest', ...WINDOW]), await world.ok(['threads', 'show', first.id])];
  for (const output of told) expect(output).toMatch(/^(?:[^\p{Cc}\u202e]|\n)*`make canary(?:[^\p{Cc}\u202e]|\n)*$/u);

  await world.run('sh', ['-c', '"$@" > report.txt', 'sh', 'node', repoPath('dist', 'tandem.js'), 'analyze', ...WINDOW]);
  await world.ok(['export', '--as=me', '-o', '.', '--format=jsonl', '--include=paths,notes,fingerprints']);
  const written = [...filesUnder(world.tandemPath()), ...filesUnder(world.project)];
  expect(written.join()).toMatch(/advice.*\.html.*\.json.*\.md.*me\.requests\.jsonl/);
  expect(readFileSync(join(world.project, 'report.txt'), 'utf8')).toContain('large-tool-output:claude');
  expect(written.filter((path) => /canary/i.test(readFileSync(path, 'latin1')))).toEqual([]);
});

test('use by tool is divided as in the story of a thread, whatever the window', async () => {
  const world = pricedWorld();
  const steps = [bash('make', 4000), ['mcp__db__query', {}, 400], ['mcp__db__list', {}, 400], ['TaskOutput', {}, 0]];
  const session = work(steps);
  session.now += 9 * DAY;
  session.prompt().respond(300, 10, { usage: { cache_read_input_tokens: 2200 } });
  session.save(world);
  await importHistory();
  const rows = await byTool();
  expect(Object.fromEntries(Object.values(rows).map(({ tool, costUsd }) => [tool, costUsd]))).toEqual({
    '(start)': 50,
    Bash: 40,
    '(polling)': 22.1,
    mcp__db: 5,
    '(conversation)': 3,
    '(model output)': 0.5,
  });
  const { causes } = (await tellStory(session.id, 1)).story.spending;
  expect(causes.find(({ cause }) => cause === 'tool-output').share).toBeCloseTo(
    rows.Bash.share + rows.mcp__db.share,
    5,
  );
  expect(await byTool({ days: 1, until: session.now + HOUR })).toMatchObject({
    '(start)': { tokens: 1000 },
    Bash: { tokens: 1000 },
    mcp__db: { tokens: 200 },
  });
});

test('any history adds up by tool, alone and with a second key', async () => {
  const world = createWorld();
  const requests = ['codex', 'claude'].flatMap((agent) => sessions({ agent, from: T0, count: 4 }));
  appendRequests(requests);
  world.addRows([{ ts: iso(T0), model: 'gpt-5.5', inputTokens: 999, outputTokens: 1 }]);
  const { settings } = readConfig();
  const expected = await breakDown(['agent'], { until: T0 + 9 * DAY }, settings);
  for (const by of [['tool'], ['day', 'tool'], ['tool', 'role']]) {
    const { rows } = await breakDown(by, {}, settings);
    for (const figure of ['requests', 'tokens', 'costUsd', 'estimatedUsd'])
      expect(rows.reduce((sum, row) => sum + row[figure], 0)).toBeCloseTo(expected.total[figure], 5);
    expect(rows.filter(({ tokens, costUsd }) => !Number.isInteger(tokens) || tokens < 0 || costUsd < 0)).toEqual([]);
    expect(rows.find(({ tool }) => tool === null).tokens).toBe(1000);
  }
});
