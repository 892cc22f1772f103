// Has a built release write a home on a scratch machine, and stores it for test/system/released-home.test.ts.
// It uses the commands of the latest release, so extend it with what the next one stores.
//   npx tsx scripts/record-released-home.ts RELEASE_FOLDER
import { cpSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { addClaude, addCodex } from '../test/support/hosts.ts';
import { folderIn } from '../test/support/repository.ts';
import { answer, BUG_LINE, historyOfFixes } from '../test/support/reviewer.ts';
import { createScratch, put, readJsonFile, repoPath } from '../test/support/scratch.ts';
import { readUserFiles, refuseMachinePaths, storeHome, storeWorkspace } from './stored-home.ts';

if (!process.argv[2]) throw new Error('Name the folder of a built release.');
const release = resolve(process.argv[2]);
const fixture = repoPath('fixtures', `released-${readJsonFile(join(release, 'package.json')).version}`);

const world = createScratch();
const project = folderIn(world);
const ok = async (args: string[], options = {}) =>
  (await world.run(process.execPath, [join(release, 'dist', 'tandem.js'), ...args], { ...options, reject: true }))
    .stdout;
const json = async (...args: string[]) => JSON.parse(await ok([...args, '--format=json']));

const FIXES = 3;
const COMMITTED = { 'a.txt': 'one\n', 'b.txt': 'committed\n' };
const codex = await addCodex(world, { config: '# My own settings.\nmodel = "gpt-5.5"' });

/** Three long outputs, which the requests after them carry along. That raises the advice to cap them. */
const COMMANDS = [...Array(3).fill('printf %028000d 0'), ...Array(7).fill('true')];
const contextAt = (step: number) => (step < 0 ? 0 : 10_000 + 7000 * Math.min(step, 3));
const claudeSteps = [...COMMANDS.map((command) => ({ tool: 'Bash', input: { command } })), { text: 'Built.' }];
const CLAUDE_SCRIPT = {
  'Say hello': [{ text: 'Hello from the companion.' }],
  'Run the build': claudeSteps.map((step, index) => ({
    ...step,
    usage: {
      input_tokens: 5,
      cache_read_input_tokens: contextAt(index - 1),
      cache_creation_input_tokens: contextAt(index) - contextAt(index - 1),
    },
  })),
};
/** Claude Code would rewrite the files that the install record describes. */
const claudeElsewhere = { env: { CLAUDE_CONFIG_DIR: join(world.root, 'claude') } };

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
  const routine = candidates.find(({ rule }) => rule === 'routine-candidate');
  await ok(['suggest', `--reject=${routine.id}`, '--reason=Not for us']);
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
  return JSON.parse(await ok(['companion', 'send', 'Say hello', '--format=json'], claudeElsewhere)).threadId;
}

/** Both sides find the bug of each commit, and the new one with fewer tokens. */
async function compare(cwd: string) {
  const text = answer(...Array.from({ length: FIXES }, (_, index) => [`src/part${index}.js`, BUG_LINE]));
  codex.enqueue({ text, usage: { input: 6000, output: 500 }, model: 'gpt-5.5', times: FIXES });
  codex.enqueue({ text, usage: { input: 4000, output: 300 }, model: 'gpt-5.4', times: FIXES });
  await ok(['compare', 'model=gpt-5.4', `--pairs=${FIXES}`, '--yes'], { cwd });
}

/** A write turn over committed, uncommitted and untracked files. */
async function overwrite(workspace) {
  workspace.write({ 'src/part0.js': 'uncommitted\n', 'draft.txt': 'untracked\n' });
  const before = await storeWorkspace(workspace);
  const shell = 'echo turn > src/part0.js; echo turn > src/part1.js; rm draft.txt src/part2.js; echo turn > new.txt';
  codex.enqueue({ shell }, { text: 'Rewritten.' });
  const args = ['run', '--sandbox=workspace-write', '--format=json', 'Rewrite the parts'];
  const { jobId } = JSON.parse(await ok(args, { cwd: workspace.root }));
  return { jobId, workspace: { ...(await storeWorkspace(workspace)), filesBeforeJob: before.files } };
}

/** A session of the user's own in each agent. */
async function workDirectly() {
  const claude = await addClaude(world, CLAUDE_SCRIPT);
  const steps = [...COMMANDS.map((shell) => ({ shell })), { text: 'Built.' }];
  for (const [index, step] of steps.entries()) {
    codex.enqueue({ ...step, usage: { input: contextAt(index), cached: contextAt(index - 1), output: 20 } });
  }
  const inCodex = await codex.run(['exec', '--json', '-s', 'read-only', 'Run the build'], { reject: true });
  const inClaude = await claude.run(['-p', '--output-format=json', '--allowedTools', 'Bash'], {
    ...claudeElsewhere,
    input: 'Run the build',
    reject: true,
  });
  cpSync(join(world.root, 'claude', 'projects'), world.claudePath('projects'), { recursive: true });
  return {
    codexSession: JSON.parse(inCodex.stdout.split('\n')[0]).thread_id,
    claudeSession: JSON.parse(inClaude.stdout).session_id,
  };
}

async function changeAgents() {
  const before = readUserFiles(world);
  for (const agent of ['codex', 'claude']) await ok(['suggest', `--apply=large-tool-output:${agent}`]);
  return Object.fromEntries(
    ['.codex/config.toml', '.claude/settings.json'].map((path) => [
      path,
      before[path].replaceAll(world.root, '{{root}}'),
    ]),
  );
}

async function exportTables() {
  mkdirSync(fixture, { recursive: true });
  for (const format of ['csv', 'jsonl', 'parquet']) {
    await ok(['export', '--force', '--output', join(fixture, `export.${format}`)]);
    await ok(['export', '--force', '--table=requests', '--output', join(fixture, `requests.${format}`)]);
  }
}

try {
  await project.commit(COMMITTED);
  const app = await historyOfFixes({ ...world, project: join(world.root, 'app') }, FIXES);
  const userFiles = await install();
  // These come first, while the long outputs are a large share of all use.
  const sessions = await workDirectly();
  const beforeAdvice = await changeAgents();
  const ids = {
    ...sessions,
    ...(await annotate(await decide())),
    ...(await runJobs()),
    collab: await collaborate(),
    consensus: await agree(),
    companion: await askCompanion(),
    ...(await supervise()),
  };
  await compare(app.root);
  const { jobId: undoable, workspace } = await overwrite(app);
  await exportTables();
  await ok(['watch', 'service', 'stop']);
  const threads = [ids.removed, ids.asked, ids.watched, ids.codexSession, ids.claudeSession];
  const files = storeHome(world, threads, await project.git('rev-parse', 'HEAD'));
  put(join(fixture, 'home.json'), {
    recordedAt: new Date(),
    ids: { ...ids, undoable },
    committed: COMMITTED,
    workspace,
    userFiles,
    beforeAdvice,
    files,
  });
  refuseMachinePaths(fixture, [world.root, release, repoPath()]);
} finally {
  await ok(['watch', 'service', 'stop']);
  await world.dispose();
}
