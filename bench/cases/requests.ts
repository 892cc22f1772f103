import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { addToolUse, newContext, nextRequest } from '../../src/agents/context.ts';
import { requestId } from '../../src/log/request.ts';
import { appendRequests } from '../../src/log/request-lines.ts';
import { type Row, sumTokens } from '../../src/log/row.ts';
import { appendRows } from '../../src/log/store.ts';
import { grouped } from '../../src/system/text.ts';
import { DAY_MS, isoTime, MINUTE_MS } from '../../src/system/time.ts';
import { type createScratch, repoPath } from '../../test/support/scratch.ts';
import { cpuSeconds, type Figure, type Job, peakMemory } from '../measure.ts';
import { sized } from '../options.ts';

// Real histories have about ten requests a turn, and six turns a thread.
const THREADS = sized(16_667);
const TURNS = 6;
const REQUESTS = 10;

function writeThread(number: number, startedAt: number, rows: Row[], requests: object[]): void {
  const [agent, model] = number % 3 ? (['claude', 'claude-opus-4-8'] as const) : (['codex', 'gpt-5.5'] as const);
  const threadId = randomUUID();
  const context = newContext(true);
  for (let turn = 0; turn < TURNS; turn++) {
    const turnId = randomUUID();
    const begin = startedAt + turn * 4 * MINUTE_MS;
    const own = Array.from({ length: REQUESTS }, (_, index) => {
      const noise = ((number + 1) * 7919 * (turn * REQUESTS + index + 1)) % 4500;
      const cachedInputTokens = 30_000 + (turn * REQUESTS + index) * 2500 + noise;
      const usage = {
        inputTokens: cachedInputTokens + noise + 3,
        cachedInputTokens,
        cacheWriteTokens: noise,
        cacheWrite1hTokens: 0,
        outputTokens: 100 + (noise % 900),
        reasoningTokens: noise % 100,
      };
      context.outputs.push({ tool: 'Bash', bytes: noise });
      const source = { contextId: threadId, role: 'main' as const, model };
      const request = nextRequest(context, {
        id: requestId(`${turnId} ${index}`),
        time: begin + index * 9000 + noise,
        source,
        usage,
      });
      addToolUse(request, { name: 'Bash' });
      return { ...request, agent, threadId, turnId };
    });
    requests.push(...own);
    const times = { ts: isoTime(begin + 2 * MINUTE_MS), startedAt: isoTime(begin) };
    const tokens = sumTokens(own.map(({ usage }) => usage));
    const cwd = `/work/project-${number % 12}`;
    rows.push({
      ...times,
      observer: 'history',
      origin: 'direct',
      agent,
      threadId,
      turnId,
      cwd,
      model,
      outcome: 'ok',
      ...tokens,
    });
  }
}

/** Into the home that `TANDEM_HOME` names. `vary` may change each row. */
export function writeYear(threads: number, vary = (row: Row): Row => row): void {
  const [rows, requests] = [[], []];
  for (let thread = 0; thread < threads; thread++) {
    writeThread(thread, Math.round(Date.now() - DAY_MS / 24 - (1 - thread / threads) * 363 * DAY_MS), rows, requests);
    if (thread % 500 > 0 && thread < threads - 1) continue;
    appendRows(rows.splice(0).map(vary));
    appendRequests(requests.splice(0));
  }
}

export default async function benchRequests(scratch: ReturnType<typeof createScratch>): Promise<Figure[]> {
  process.env.TANDEM_HOME = scratch.tandemPath();
  writeYear(THREADS);
  const repeat: Job = {
    command: [process.execPath, repoPath('dist', 'tandem.js'), 'analyze', '--days=365'],
    env: scratch.env,
  };
  const first: Job = { ...repeat, before: () => rmSync(scratch.tandemPath('cache'), { recursive: true, force: true }) };
  const work = `first \`analyze\` of ${grouped(sized(1e6))} requests over a year`;
  const figures: Figure[] = [
    { work, against: '', value: await cpuSeconds(first), target: 10, unit: ' s CPU' },
    { work, against: 'peak memory', value: await peakMemory(first), target: 450, unit: ' MB' },
    { work: 'the same again', against: 'peak memory', value: await peakMemory(repeat), target: 450, unit: ' MB' },
  ];
  const { usage } = await scratch.json(['analyze', '--days=365']);
  if (usage.total.requests !== THREADS * TURNS * REQUESTS)
    throw new Error(`The analysis counted ${usage.total.requests} requests.`);
  return figures;
}
