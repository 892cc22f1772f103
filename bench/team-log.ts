// A large, seeded log as a busy team's would be: every observer of a turn leaves its own row, with all of its fields.
import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Row } from '../src/log/row.ts';
import { DAY_MS, HOUR_MS, isoTime, utcDay } from '../src/system/time.ts';
import { type Random, seededRandom } from './simulator/random.ts';

const SKILLS = ['codex-review', 'codex-review', 'codex-fix', 'codex-followup', 'codex-routine', 'codex-collab'];
const ORIGINS = ['tandem', 'tandem', 'tandem', 'tandem', 'shell', 'plugin', 'direct', 'direct', 'direct'] as const;
const MODELS = ['model-large', 'model-large', 'model-medium', 'model-small'];
const FAILURES = ['fallback', 'timeout', 'session-not-found', 'tool-error', 'user-cancelled'] as const;
const PROJECTS = 40;
const OPEN_THREADS = 20;
const NEW_THREAD_SHARE = 0.35;

export const uuid = (random: Random): string =>
  `${random.id()}${random.id()}`.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

function newThread(random: Random) {
  const skill = random.pick(SKILLS);
  return {
    threadId: uuid(random),
    origin: random.pick(ORIGINS),
    skill,
    cwd: `/home/dev/src/service-${Math.floor(PROJECTS * random.uniform() ** 2)}`,
    model: random.pick(MODELS),
    effort: random.pick(['medium', 'high']),
    sandbox: skill === 'codex-fix' ? 'workspace-write' : 'read-only',
  };
}

function reading(time: number, hours: number) {
  const length = hours * HOUR_MS;
  const usedPercent = Math.round((80 * (time % length)) / length);
  return { windowMinutes: hours * 60, usedPercent, resetsAt: isoTime(time - (time % length) + length) };
}

function rowsOfTurn(random: Random, thread: ReturnType<typeof newThread>, isNew: boolean, time: number): Row[] {
  const { origin, skill, threadId, cwd, sandbox, ...settings } = thread;
  const size = random.logNormal(0.8);
  const elapsedMs = Math.round(60_000 * size);
  const outcome = random.chance(0.02) ? random.pick(FAILURES) : 'ok';
  const times = { ts: isoTime(time), startedAt: isoTime(time - elapsedMs), elapsedMs };
  const seen = { ...times, agent: 'codex' as const, threadId, newThread: isNew, cwd, sandbox, outcome };
  const inputTokens = Math.round(30_000 * size);
  const outputTokens = Math.round(2000 * random.logNormal(0.7));
  const run = {
    ...settings,
    turnId: uuid(random),
    approvalPolicy: 'never',
    inputTokens,
    cachedInputTokens: Math.round(inputTokens * random.uniform()),
    outputTokens,
    reasoningTokens: Math.round(outputTokens * 0.8 * random.uniform()),
  };
  const quota = [reading(time, 5), reading(time, 7 * 24)];
  const history: Row = { ...seen, observer: 'history', origin: 'direct', ...run, quota };
  if (origin === 'direct') return [history];

  const call = {
    ...seen,
    origin,
    skill,
    tool: origin === 'tandem' ? 'mcp__codex__codex' : 'Bash',
    toolUseId: `toolu_${random.id()}${random.id().slice(8)}`,
    usageMode: 'synergy',
    promptChars: Math.round(600 * random.logNormal(1)),
    fingerprint: random.id(),
    responseChars: Math.round(1400 * random.logNormal(0.6)),
  };
  const filesChanged = sandbox === 'read-only' ? undefined : Math.floor(5 * random.uniform());
  const caller = { ...call, viaAgent: random.chance(0.2) };
  return [
    ...(origin === 'tandem'
      ? [{ ...call, observer: 'runner' as const, ...run, modelPinned: false, filesChanged }]
      : []),
    { ...caller, observer: 'hook' },
    history,
    { ...caller, observer: 'transcript', turnId: run.turnId },
  ];
}

export interface TeamLog {
  rows: number;
  days: number;
  until: number;
  /** Each turn is one row with all that its observers saw, so that the rows are as many turns as they can be. */
  rowPerTurn?: boolean;
}

/** Fills a `logs/` folder, and returns how many delegations it holds. */
export function writeTeamLog(folder: string, { rows, days, until, rowPerTurn }: TeamLog): number {
  const random = seededRandom('team log');
  const threads = Array.from({ length: OPEN_THREADS }, () => newThread(random));
  let [written, delegations, day, text] = [0, 0, '', ''];
  const flush = (): void => (day ? appendFileSync(join(folder, `usage-${day}.jsonl`), text) : undefined);
  mkdirSync(folder, { recursive: true });
  while (written < rows) {
    const time = Math.round(until - days * DAY_MS * (1 - written / rows));
    const slot = Math.floor(OPEN_THREADS * random.uniform());
    const isNew = random.chance(NEW_THREAD_SHARE);
    if (isNew) threads[slot] = newThread(random);
    const seen = rowsOfTurn(random, threads[slot], isNew, time);
    const turn = rowPerTurn ? [Object.assign({}, ...seen.toReversed())] : seen;
    if (utcDay(time) !== day) {
      flush();
      [day, text] = [utcDay(time), ''];
    }
    for (const row of turn) text += `\n${JSON.stringify(row)}\n`;
    written += turn.length;
    if (threads[slot].origin !== 'direct') delegations++;
  }
  flush();
  return delegations;
}
