import { DAY_MS, isoTime } from '../../src/system/time.ts';
import { blankThread, type Thread } from '../../src/threads/thread.ts';
import { type createScratch, repoPath } from '../../test/support/scratch.ts';
import { bareNode, cpuRatio, type Figure } from '../measure.ts';
import { type Random, seededRandom } from '../simulator/random.ts';
import { uuid } from '../team-log.ts';

const THREADS = 10_000;
const WORDS = `retry cache parser login queue schema timeout index upload token webhook migration flaky review the of in
  after before race leak billing export session config deadlock rollback pagination`.split(/\s+/);

/** With a title, tags and up to four notes; one in ten has an incident. */
function annotatedThread(random: Random): Thread {
  const words = (length: number): string[] => Array.from({ length }, () => random.pick(WORDS));
  const ts = isoTime(Date.now() - Math.round(365 * DAY_MS * random.uniform()));
  const note = () => ({ ts, kind: random.pick(['goal', 'outcome', 'note']), text: words(20).join(' ') });
  return {
    ...blankThread(uuid(random), ts),
    title: words(6).join(' '),
    tags: words(2),
    status: random.pick(['active', 'resolved', 'archived'] as const),
    turnCount: Math.ceil(3 * random.logNormal(0.7)),
    agent: 'codex',
    model: 'model-large',
    effort: 'high',
    originatingSkill: 'codex-review',
    originatingCwd: '/home/dev/src/service',
    scope: { files: ['src/a.ts', 'src/b.ts'], sandbox: 'read-only', approvalPolicy: 'never' },
    summaries: Array.from({ length: Math.floor(5 * random.uniform()) }, note),
    incidents: random.chance(0.1) ? [{ ts, issue: 'session-not-found', resolution: words(8).join(' ') }] : [],
  };
}

export default async function benchThreads(scratch: ReturnType<typeof createScratch>): Promise<Figure[]> {
  const { env } = scratch;
  const random = seededRandom('catalog');
  for (let made = 0; made < THREADS; made++) scratch.addThread(annotatedThread(random));
  const listed = await scratch.json(['threads', 'list', `--limit=${THREADS}`]);
  if (listed.length !== THREADS) throw new Error(`The list has ${listed.length} threads of ${THREADS}.`);

  const figures: Figure[] = [];
  for (const args of [['list'], ['search', 'flaky', 'webhook']]) {
    const job = { command: [process.execPath, repoPath('dist', 'tandem.js'), 'threads', ...args], env };
    const work = `\`threads ${args[0]}\` on 10,000 threads`;
    figures.push({
      work,
      against: '`node -e 0`',
      value: await cpuRatio(job, bareNode(env), 7),
      target: 15,
      unit: '× CPU',
    });
  }
  return figures;
}
