// `npm run bench:sweep` takes one user through the commands and MCP tools, in a new home and in a large one, and prints
// each step's wall time as a multiple of `node -e 0`. It has no targets: it is for finding the step that is out of line.
import { join } from 'node:path';
import { blankThread } from '../src/threads/thread.ts';
import { addClaude, addCodex } from '../test/support/hosts.ts';
import { connectBridge } from '../test/support/mcp-client.ts';
import { folderIn } from '../test/support/repository.ts';
import { createScratch, put, readJsonFile } from '../test/support/scratch.ts';
import { writeRollouts, writeTranscripts } from './agent-history.ts';
import { median, wallMs } from './measure.ts';
import { seededRandom } from './simulator/random.ts';
import { uuid, writeTeamLog } from './team-log.ts';

type Scratch = ReturnType<typeof createScratch>;

const LARGE = { files: 20_000, rollouts: 250, transcripts: 400, rows: 50_000, threads: 5000, jobs: 1000 };
const ROUNDS = 3;
const REVIEW = { text: '{"findings":[],"question":null}' };
const planOf = ({ nonce }): string => `## Decision\nUse a queue.\n\ncerberus-nonce: ${nonce}\n`;

const LOCAL_COMMANDS = [
  ...['', '--version', '--help', 'status', 'doctor', 'config get', 'config set timeoutMs 45m', 'completions bash'],
  ...['import', 'analyze', 'analyze --days=400', 'analyze --days=400 --format=html', 'suggest', 'suggest --history'],
  ...['day', 'month,agent', 'branch', 'tool', 'thread', 'day,project'].map((keys) => `usage --by=${keys}`),
  ...['quota', 'demo', 'route review', 'log --outcome=ok', 'statusline', 'rate good'],
  ...[
    'threads list',
    'threads list --sort=cost',
    'threads search webhook',
    'threads latest',
    'jobs list',
    'watch list',
  ],
  ...['routines list', 'consensus list', 'collab checkpoints', 'companion status', 'companion result'],
];

async function fill(scratch: Scratch): Promise<void> {
  writeRollouts(scratch, LARGE.rollouts);
  writeTranscripts(scratch, LARGE.transcripts);
  writeTeamLog(scratch.tandemPath('logs'), { rows: LARGE.rows, days: 364, until: Date.now(), rowPerTurn: false });
  const random = seededRandom('sweep');
  for (let made = 0; made < LARGE.threads; made++) scratch.addThread(blankThread(uuid(random)));
  const { jobId } = await scratch.json(['run', 'ping']);
  const job = readJsonFile(scratch.tandemPath('jobs', `${jobId}.json`));
  for (let made = 0; made < LARGE.jobs; made++) {
    const id = `j${made.toString(16).padStart(12, '0')}`;
    put(scratch.tandemPath('jobs', `${id}.json`), { ...job, jobId: id });
  }
}

async function sweep(isLarge: boolean): Promise<Map<string, number[]>> {
  const scratch = createScratch();
  const times = new Map<string, number[]>();
  async function timed<T>(name: string, work: () => Promise<T>): Promise<T> {
    let result: T;
    times.set(name, [...(times.get(name) ?? []), await wallMs(async () => (result = await work()))]);
    return result;
  }
  /** `name` is the command's own words, and `rest` what differs between rounds. */
  const run = (name: string, ...rest: string[]) =>
    timed(name, () => scratch.ok([...name.split(' ').filter(Boolean), ...rest]));
  const json = async (name: string, ...rest: string[]) => JSON.parse(await run(name, ...rest, '--format=json'));
  try {
    const [codex, repository] = [await addCodex(scratch, { viaNpm: true }), folderIn(scratch)];
    await addClaude(scratch);
    const files = Array.from({ length: isLarge ? LARGE.files : 1 }, (_, index) => [
      `src/${index % 200}/${index}.ts`,
      `${index}\n`,
    ]);
    await repository.commit(Object.fromEntries(files));
    if (isLarge) await fill(scratch);
    scratch.cleanups.push(() => scratch.tandem(['watch', 'service', 'stop']));

    // The first round fills the caches, and the median leaves it out.
    for (let round = 0; round < ROUNDS; round++) {
      await timed('node', () => scratch.run(process.execPath, ['-e', '0']));
      await run('install --yes --cerberus=on --patterns=review,supervise,collab');
      const { threadId } = await json('run', 'ping');
      await run('run --thread', threadId, 'ping');
      codex.enqueue({ shell: 'echo new > new.txt' }, {});
      const { jobId } = await json('run --sandbox=workspace-write', 'ping');
      codex.enqueue(REVIEW);
      await run('review');
      for (const name of ['jobs result', 'jobs wait', 'jobs tail', 'jobs undo']) await run(name, jobId);
      for (const name of ['threads show', 'threads resume --strategy=ask']) await run(name, threadId);
      await run('threads note', threadId, 'a note');
      await run('companion send', 'ping');
      const exported = join(scratch.root, `${round}.parquet`);
      await run('export -o', exported);
      await run('analyze --from', exported);
      await run('query', 'select model, sum(costUsd) from requests group by all');
      const consensus = await json('consensus start');
      for (const name of LOCAL_COMMANDS) await run(name);

      const bridge = await connectBridge(scratch);
      const companion = await connectBridge(scratch, { args: ['mcp', '--agent=claude'] });
      const call = (tool: string, input: { action?: string; [name: string]: unknown } = {}, server = bridge) =>
        timed(`MCP ${tool} ${input.action ?? ''}`.trim(), () => server.call(tool, input));
      await call('codex-health');
      await call('codex-reply', { threadId: (await call('codex', { prompt: 'ping' })).threadId, prompt: 'ping' });
      await call('codex-thread', { action: 'latest' });
      await call('codex-wait', { jobId });
      repository.write({ 'edit.txt': `${round}\n` });
      codex.enqueue(REVIEW);
      await call('codex-review');
      codex.enqueue({ shell: 'sleep 60' });
      const running = await bridge.call('codex', { prompt: 'ping', background: true });
      await call('codex-steer', { jobId: running.jobId, text: 'stop' });
      await call('codex-cancel', { jobId: running.jobId });
      await call('codex-merge', { run: consensus.runId, plans: consensus.heads.map(planOf).join('') });
      await call('codex-collab', { action: 'start' });
      const { watchId } = await call('codex-supervise', { goal: 'done', task: 'ping' });
      const { eventId } = await call('codex-event', { action: 'wait', id: watchId });
      await call('codex-event', { action: 'handle', id: eventId });
      await call('codex-watch', { action: 'remove', id: watchId });
      await call('claude', { action: 'send', prompt: 'ping' }, companion);
      await call('claude_session', { action: 'reset' }, companion);
      await run('uninstall');
    }
    return times;
  } finally {
    await scratch.dispose();
  }
}

const [small, large] = [await sweep(false), await sweep(true)];
const ratio = (times: Map<string, number[]>, name: string): string =>
  `${(median(times.get(name)) / median(times.get('node'))).toFixed(1)}×`;
console.log('| Step | New home | Large home |\n|---|--:|--:|');
for (const name of small.keys()) console.log(`| ${name || 'tandem'} | ${ratio(small, name)} | ${ratio(large, name)} |`);
