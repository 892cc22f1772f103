// Times whole processes side by side. Rounds are interleaved, so a busy machine slows both sides alike.
import { execa } from 'execa';

export interface Sample {
  cpuMs: number;
  wallMs: number;
}

export interface Figure {
  work: string;
  against: string;
  value: number;
  target: number;
  unit: '× CPU' | '× wall' | '× memory' | ' s CPU' | ' ms CPU' | ' MB' | '%';
}

export interface Job {
  command: string[];
  env: Record<string, string>;
  cwd?: string;
  input?: string;
  /** Untimed work around each round. */
  before?: () => unknown;
  after?: () => unknown;
}

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Bash's `time` counts the CPU of the command and all its children. */
async function sample(job: Job): Promise<Sample> {
  await job.before?.();
  const { command, env, cwd, input = '' } = job;
  const script = 'TIMEFORMAT="%3R %3U %3S"; time "$@" >/dev/null';
  const { stderr } = await execa('/bin/bash', ['-c', script, 'bash', ...command], {
    env,
    cwd,
    input,
    extendEnv: false,
  });
  const [wall, user, system] = stderr.split('\n').at(-1).split(' ').map(Number);
  return { cpuMs: (user + system) * 1000, wallMs: wall * 1000 };
}

/** Runs each job in each round, after one round to warm the caches. The result gives the median ratio of any two. */
export async function cpuRounds(jobs: Job[], rounds: number): Promise<(work: Job, baseline: Job) => number> {
  const all: Map<Job, number>[] = [];
  for (let round = 0; round <= rounds; round++) {
    all.push(new Map());
    for (const job of jobs) {
      all[round].set(job, (await sample(job)).cpuMs);
      await job.after?.();
    }
  }
  return (work, baseline) => median(all.slice(1).map((times) => times.get(work) / times.get(baseline)));
}

export const cpuRatio = async (work: Job, baseline: Job, rounds: number): Promise<number> =>
  (await cpuRounds([work, baseline], rounds))(work, baseline);

export async function wallMs(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const cpuSeconds = async (job: Job): Promise<number> => (await sample(job)).cpuMs / 1000;

/** Peak resident memory of a Node command, in MB. */
export async function peakMemory({ command: [node, ...args], env, cwd, before }: Job): Promise<number> {
  await before?.();
  const probe = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
  const { stderr } = await execa(node, ['--import', probe, ...args], { env, cwd, extendEnv: false, stdout: 'ignore' });
  return Number(stderr.split('\n').at(-1)) / 1024;
}

export const bareNode = (env: Job['env']): Job => ({ command: [process.execPath, '-e', '0'], env });
