// A history with known bugs, and a stand-in for Codex that reviews it.
import { join } from 'node:path';
import { addFakeCodex } from './fake-codex.ts';
import { folderIn } from './repository.ts';
import { put } from './scratch.ts';

export const BUG_LINE = 11;
export const source = (name, line) =>
  Array.from({ length: 20 }, (_, index) => (index + 1 === BUG_LINE ? line : `const ${name}${index} = ${index};`)).join(
    '\n',
  );

/** After its first commit, each one fixes `src/partN.js`, adds a test of that, and notes it in the changelog. */
export async function historyOfFixes(world, fixes) {
  const repository = folderIn(world);
  const names = Array.from({ length: fixes }, (_, index) => `part${index}`);
  await repository.commit(
    Object.fromEntries(names.map((name) => [`src/${name}.js`, source(name, 'return items[size];')])),
  );
  for (const name of names) {
    repository.write({
      [`src/${name}.js`]: source(name, 'return items[size - 1];'),
      [`test/${name}.test.js`]: 'SECRET test of the last item',
      'CHANGELOG.md': `SECRET note on ${name}`,
    });
    await repository.git('add', '-A');
    await repository.git('commit', '-qm', `Fix the SECRET overrun in ${name}`);
  }
  return repository;
}

export const answer = (...places) =>
  JSON.stringify({
    findings: places.map(([file, line]) => ({ priority: 'P1', file, line, explanation: 'FINDING of an overrun' })),
    question: null,
  });

/**
 * The fake Codex, with a new thread and turn each time. `script` is the text of a function from `{ effort, file, call }`
 * to the reply; `file` is the one that the last commit of its folder changed. It may also write files.
 */
export function addScriptedCodex(world, script) {
  const fake = addFakeCodex(world);
  const program = `#!/usr/bin/env node
const fs = require('node:fs'), { randomUUID } = require('node:crypto'), { spawnSync } = require('node:child_process');
if (process.argv[2] !== 'app-server') process.exit(1);
const send = (message) => console.log(JSON.stringify(message));
const ids = { threadId: randomUUID(), turnId: randomUUID() };
let effort, config;
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === 'thread/start') {
    config = params.config;
    effort = config.model_reasoning_effort;
    const sandbox = { type: params.sandbox === 'read-only' ? 'readOnly' : 'workspaceWrite' };
    send({ id, result: { thread: { id: ids.threadId }, cwd: process.cwd(), sandbox, model: params.model ?? 'fake', modelProvider: 'openai', reasoningEffort: effort, approvalPolicy: 'never' } });
  } else if (method === 'turn/start') {
    send({ id, result: { turn: { id: ids.turnId } } });
    fs.appendFileSync(__dirname + '/calls', JSON.stringify({ pid: process.pid, effort, cwd: process.cwd() }) + '\\n');
    const call = fs.readFileSync(__dirname + '/calls', 'utf8').trim().split('\\n').length;
    const file = String(spawnSync('git', ['diff', '--name-only', 'HEAD^', 'HEAD']).stdout).trim();
    const { text = 'done', tokens = 1000, error, hangs } = (${script})({ effort, config, file, call, fs, answer: ${answer} });
    if (hangs) return;
    const usage = { inputTokens: tokens, cachedInputTokens: 0, outputTokens: 10, reasoningOutputTokens: 0 };
    send({ method: 'thread/tokenUsage/updated', params: { ...ids, tokenUsage: { last: usage, total: usage } } });
    if (!error) send({ method: 'item/completed', params: { ...ids, item: { type: 'agentMessage', text } } });
    send({ method: 'turn/completed', params: { threadId: ids.threadId, turn: { id: ids.turnId, status: error ? 'failed' : 'completed', error } } });
  } else if (id !== undefined) send({ id, result: { initialize: { userAgent: 'tandem/0.177.4' }, 'config/read': { layers: [] } }[method] ?? {} });
}).on('close', () => process.exit(0));
`;
  put(join(world.root, 'fake', 'codex'), program, { mode: 0o755 });
  return fake;
}
