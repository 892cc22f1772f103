// Has a built release write a home on a scratch machine, and stores it for test/released-home.test.ts.
//   npx tsx scripts/record-released-home.ts RELEASE_FOLDER
import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { addClaude, addCodex } from '../test/support/hosts.ts';
import { folderIn } from '../test/support/repository.ts';
import { createScratch, put, readJsonFile, repoPath } from '../test/support/scratch.ts';
import { readUserFiles, storeHome } from './stored-home.ts';

if (!process.argv[2]) throw new Error('Name the folder of a built release.');
const release = resolve(process.argv[2]);
const fixture = repoPath('fixtures', `released-${readJsonFile(join(release, 'package.json')).version}`);

const world = createScratch();
const project = folderIn(world);
const ok = async (args: string[], options = {}) =>
  (await world.run(process.execPath, [join(release, 'dist', 'tandem.js'), ...args], { ...options, reject: true }))
    .stdout;
const json = async (...args: string[]) => JSON.parse(await ok([...args, '--format=json']));

const COMMITTED = { 'a.txt': 'one\n', 'b.txt': 'committed\n' };
const codex = await addCodex(world, { config: '# My own settings.\nmodel = "gpt-5.5"' });

async function install() {
  put(world.claudePath('settings.json'), '{\n\t"theme": "dark",\n\t"permissions": { "allow": ["Bash(ls:*)"] }\n}\n');
  put(world.claudePath('skills', 'mine', 'SKILL.md'), '# My own skill\n');
  const server = '{ "command": "node", "args": ["my-server.js"] }';
  put(join(world.home, '.claude.json'), `{\n    "numStartups": 3,\n    "mcpServers": { "codex": ${server} }\n}\n`);
  const before = readUserFiles(world);
  await ok(['install', '--yes', '--replace-server', '--target=both', '--patterns=review,fix', '--threads=full']);
  return before;
}

/** A turn that reasons enough for the advice to lower its effort. */
async function think(skill: string, prompt: string, ...flags: string[]) {
  codex.enqueue({ text: 'Fine.', usage: { input: 20_000, cached: 5000, output: 4000, reasoning: 3200 } });
  return json('run', `--skill=${skill}`, ...flags, prompt);
}

async function decide() {
  await ok(['config', 'set', 'model.codex.primary.reasoning', 'high']);
  const threads = [];
  for (let index = 0; index < 12; index++) {
    threads.push((await think('codex-review', `Review part ${index}`)).threadId);
    await think('codex-fix', 'Fix the build');
  }
  const { candidates } = await json('analyze');
  await ok(['suggest', `--reject=${candidates.find(({ id }) => !id.startsWith('effort')).id}`, '--reason=Not for us']);
  await ok(['suggest', '--trial=effort-too-high:codex-fix']);
  await ok(['suggest', '--undo=effort-too-high:codex-fix']);
  await ok(['suggest', '--apply=effort-too-high:codex-fix', '--reason=Fixes are simple']);
  await ok(['suggest', '--trial=effort-too-high:codex-review']);
  for (const part of ['a', 'b', 'c']) await think('codex-review', `Review file ${part}`);
  return threads;
}

async function annotate([noted, removed]: string[]) {
  await ok(['threads', 'new', noted, '--title=Parser review']);
  await ok(['threads', 'goal', noted, 'Find the overflow']);
  await ok(['threads', 'note', noted, 'It is in the lexer']);
  await ok(['threads', 'tag', noted, '--add=parser']);
  await ok(['rate', noted, 'good']);
  await ok(['threads', 'remove', removed]);
  await ok(['routines', 'save', 'explain', '--template=Explain {{file}} briefly', '--sandbox=read-only']);
  await ok(['log', '--skill=by-hand', '--elapsed-ms=1500', '--notes=Asked in the browser']);
  return { noted, removed };
}

async function runJobs() {
  codex.enqueue({ text: 'Ready.' }, { text: 'Forty-two.' }, { error: 'server' });
  const { threadId: asked } = await json('run', 'Get ready');
  // The receipt of a new thread has a hash of its folder, which no other machine could match.
  const { jobId: answered } = await json(
    'run',
    '--background',
    `--thread=${asked}`,
    '--request-id=once',
    'Count the files',
  );
  await ok(['jobs', 'wait', answered]);
  const { jobId: failed } = await json('run', '--background', 'Count them again');
  // Waiting for a failed job exits with an error.
  await ok(['jobs', 'wait', failed]).catch(() => {});
  return { asked, answered, failed };
}

async function collaborate() {
  project.write({ 'a.txt': 'uncommitted\n', 'notes/draft.txt': 'untracked\n' });
  codex.enqueue(
    { text: 'Go ahead.' },
    { shell: 'echo two > a.txt; rm -r b.txt notes; echo x > stray' },
    { text: 'Done.' },
  );
  const { run } = await json('collab', 'start', '--workflow=claude-leads');
  const plan = {
    files: [{ path: 'a.txt', change: 'Say two', reason: 'It is wrong' }],
    risks: ['None'],
    tests: ['Read'],
  };
  await ok(['collab', 'plan', run, `--plan=${JSON.stringify(plan)}`]);
  await ok(['collab', 'implement', run, 'Say two', '--files=a.txt,b.txt,notes,stray']);
  return run;
}

async function agree() {
  const { runId, heads } = await json('consensus', 'start');
  const input = heads.map(({ nonce }) => `## Decision\nUse a queue.\n\ncerberus-nonce: ${nonce}\n`).join('\n');
  await ok(['consensus', 'merge', runId], { input });
  return runId;
}

async function supervise() {
  codex.enqueue({ text: 'The tests pass now.' });
  const { watchId } = await json('supervise', '--goal=The tests pass', '--supervisor=none', 'Make the tests pass');
  await ok(['watch', 'wait', watchId, '--timeout=60s']);
  return { watchId, watched: (await json('watch', 'list'))[0].threadId };
}

async function askCompanion() {
  await addClaude(world, [{ text: 'Hello from the companion.' }]);
  // Claude Code would rewrite the files that the install record describes.
  const env = { CLAUDE_CONFIG_DIR: join(world.root, 'claude') };
  return JSON.parse(await ok(['companion', 'send', 'Say hello', '--format=json'], { env })).threadId;
}

try {
  await project.commit(COMMITTED);
  const userFiles = await install();
  const ids = {
    ...(await annotate(await decide())),
    ...(await runJobs()),
    collab: await collaborate(),
    consensus: await agree(),
    companion: await askCompanion(),
    ...(await supervise()),
  };
  mkdirSync(fixture, { recursive: true });
  for (const format of ['csv', 'jsonl', 'parquet']) {
    await ok(['export', '--force', '--output', join(fixture, `export.${format}`)]);
  }
  await ok(['watch', 'service', 'stop']);
  const files = storeHome(world, [ids.removed, ids.asked, ids.watched], await project.git('rev-parse', 'HEAD'));
  put(join(fixture, 'home.json'), { recordedAt: new Date(), ids, committed: COMMITTED, userFiles, files });
} finally {
  await ok(['watch', 'service', 'stop']);
  await world.dispose();
}
