// Splits the history in the current home in time, and asks the product what a change at each split came to.
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { max } from 'simple-statistics';
import { agents } from '../../src/agents/registry.ts';
import { costAt } from '../../src/analyze/cost/kinds.ts';
import { loadPricing } from '../../src/analyze/cost/pricing.ts';
import { type Window, withWindow } from '../../src/analyze/window.ts';
import { readConfig } from '../../src/config/store.ts';
import { judgeChanges } from '../../src/improve/verdicts/changes.ts';
import type { JudgedChange } from '../../src/improve/verdicts/verdict.ts';
import type { RecordedRequest } from '../../src/log/request.ts';
import { appendRequests, readRequests } from '../../src/log/request-lines.ts';
import { listRequestFiles } from '../../src/log/store.ts';
import { groupBy } from '../../src/system/groups.ts';
import { tandemPath } from '../../src/system/home.ts';
import { isoTime } from '../../src/system/time.ts';
import type { AgentName } from '../../src/system/vocabulary.ts';
import { seededRandom } from '../simulator/random.ts';
import { isSummary, obey, withSummaries } from './obey.ts';

/** The shares of an agent's sessions that come before a split. */
const SPLITS = [0.3, 0.4, 0.5, 0.6, 0.7];
const MIN_SESSIONS = 10;
export const REACHING_SESSIONS = 10;
/** A limit that is worth from `least` up to `about` is a smaller one, which is counted apart. */
export const WORTH = { least: 0.05, about: 0.15, wanted: 0.2, most: 0.25 };
const LIMITS = Array.from({ length: 23 }, (_, step) => 100_000 + 10_000 * step);
const REDONE_SHARE = 0.2;
const ALL_DAYS = 1000;

interface Setting {
  agent: AgentName;
  key: string;
  value: number;
  mechanics: { before: object; after: object };
}

/** Claude Code compacts this far short of its window. */
const RESERVE = 33_000;
const CLAUDE_WINDOWS = [200_000, 400_000, 1_000_000];
/** One large tool output can take a request a little past its window. */
const OVERSHOOT = 1.05;

/** The histories have no settings, so Claude Code's old window is taken to be the smallest that holds every request. */
function limitAt({ agent, largest }: Split, compactAt: number): Setting {
  if (agent === 'codex')
    return {
      agent,
      key: 'model_auto_compact_token_limit',
      value: compactAt,
      mechanics: { before: {}, after: { compactAt } },
    };
  const before = { compactAt: (CLAUDE_WINDOWS.find((window) => window * OVERSHOOT >= largest) ?? largest) - RESERVE };
  return { agent, key: 'autoCompactWindow', value: compactAt + RESERVE, mechanics: { before, after: { compactAt } } };
}

const capAt = (agent: AgentName, key: string, value: number, byDefault: number): Setting => ({
  agent,
  key,
  value,
  mechanics: { before: { outputCap: byDefault }, after: { outputCap: value } },
});

/** Values that advice gives. Older models compacted by themselves near some of them. */
const usualSettings = (split: Split): Setting[] =>
  split.agent === 'codex'
    ? [limitAt(split, 120_000), limitAt(split, 200_000), capAt('codex', 'tool_output_token_limit', 2500, 10_000)]
    : [limitAt(split, 167_000), limitAt(split, 267_000), capAt('claude', 'bashOutputMaxChars', 10_000, 30_000)];

async function verdictOn({ agent, key, value, mechanics }: Setting, at: number, window: Window): Promise<JudgedChange> {
  const file = agents[agent].settings.file.path();
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, agent === 'codex' ? `${key} = ${value}\n` : JSON.stringify({ [key]: value }));
  const entry = {
    ts: isoTime(at),
    decision: 'applied',
    candidateId: key,
    measure: 'sessionCost',
    promised: { share: WORTH.wanted, costUsd: null },
    mechanics,
    changes: [{ kind: 'agent', agent, path: [key], from: null, to: value }],
  };
  const inputs = { window: window.with({ isEveryday: true }), config: readConfig(), ledger: [entry], edits: [] };
  return (await judgeChanges([], inputs)).changes[0];
}

export interface Split {
  agent: AgentName;
  at: number;
  /** The agent's largest context. */
  largest: number;
  /** Each session's requests, oldest first. */
  earlier: RecordedRequest[][];
  later: RecordedRequest[][];
}

export function splitHistory(): Split[] {
  const requests = listRequestFiles().flatMap(({ day }) => [...readRequests(day).values()]);
  requests.sort((a, b) => a.time - b.time || a.seq - b.seq);
  return [...groupBy(requests, ({ agent }) => agent)].flatMap(([agent, own]) => {
    const sessions = [...groupBy(own, ({ threadId }) => threadId).values()];
    const largest = max(
      own.map(({ contextTokens, usage, source }) =>
        source.role === 'main' ? (contextTokens ?? usage.inputTokens) : 0,
      ),
    );
    return (sessions.length < MIN_SESSIONS ? [] : SPLITS).map((share) => {
      const place = Math.round(share * sessions.length);
      return {
        agent,
        largest,
        at: sessions[place][0].time - 1,
        earlier: sessions.slice(0, place),
        later: sessions.slice(place),
      };
    });
  });
}

export const withWholeHistory = <T>(until: number, work: (window: Window) => Promise<T>): Promise<T> =>
  withWindow({ days: ALL_DAYS, until }, work);

/** The verdicts on settings that were applied at the split, and changed nothing. */
export async function unchanged(split: Split, window: Window): Promise<JudgedChange[]> {
  const verdicts = [];
  for (const setting of usualSettings(split)) verdicts.push(await verdictOn(setting, split.at, window));
  return verdicts;
}

/** Sessions that ignore a setting are not watched for harm. One that cannot be seen in them is, so drift could blame it. */
export const unseen = ({ agent, at }: Split, window: Window): Promise<JudgedChange> =>
  verdictOn({ agent, key: 'unseen', value: 1, mechanics: { before: {}, after: {} } }, at, window);

interface Rewritten {
  limit: number;
  requests: RecordedRequest[];
  /** The end of the tenth session that reached the limit, or of the last. */
  until: number;
  reaching: number;
  /** What the limit really saved by then. */
  share: number;
}

const FOLLOWS_LIMIT = ['main', 'subagent', 'forked-subagent', 'review', 'compaction'];

function rewritten({ agent, at, later }: Split, limit: number, redoneShare: number): Rewritten {
  const sessions = later.map((session) => {
    const conversations = groupBy(session, ({ source }) => FOLLOWS_LIMIT.includes(source.role) && source.contextId);
    return [...conversations].map(([id, requests]) => {
      if (!id) return { real: requests, requests, compactions: 0 };
      const random = seededRandom(`${at} ${id}`);
      const real = withSummaries(requests, random);
      return { real, ...obey(real, limit, redoneShare, random) };
    });
  });
  const ends = later
    .filter((_, place) => sessions[place].some(({ compactions }) => compactions > 0))
    .map((session) => session.at(-1).time)
    .sort((a, b) => a - b)
    .slice(0, REACHING_SESSIONS);
  const until = (ends.at(-1) ?? at) + 1;
  const requests = sessions.flat().flatMap((conversation) => conversation.requests);
  const real = sessions.flat().flatMap((conversation) => conversation.real);
  return {
    limit,
    // The Codex of these histories does not record a summary's request, so the product does not get to see one.
    requests: requests.filter((request) => agent === 'claude' || !isSummary(request)),
    until,
    reaching: ends.length,
    share: 1 - cost(requests, until) / cost(real, until),
  };
}

function cost(requests: RecordedRequest[], until: number): number {
  const pricing = loadPricing();
  return requests.reduce((usd, { agent, source, usage, time }) => {
    if (time > until) return usd;
    const { rates } = pricing.tariffOf({ agent, ...source }).at(until, usage.inputTokens);
    return usd + costAt(rates, usage);
  }, 0);
}

export interface Outcome extends Omit<Rewritten, 'requests'> {
  verdict: JudgedChange;
}

async function judged(split: Split, { requests, ...truth }: Rewritten): Promise<Outcome> {
  const [home, logs] = [tandemPath(), tandemPath('logs')];
  process.env.TANDEM_HOME = join(dirname(home), 'rewritten');
  try {
    cpSync(logs, tandemPath('logs'), { recursive: true });
    appendRequests([...split.earlier.flat(), ...requests]);
    const setting = limitAt(split, truth.limit);
    return { ...truth, verdict: await withWholeHistory(truth.until, (window) => verdictOn(setting, split.at, window)) };
  } finally {
    rmSync(tandemPath(), { recursive: true, force: true });
    process.env.TANDEM_HOME = home;
  }
}

/** The later sessions obey the limit that is worth nearest to a fifth. Undefined if none is worth much. */
export async function limited(split: Split): Promise<{ same: Outcome; redone: Outcome } | undefined> {
  const distance = ({ share }: Rewritten): number => Math.abs(share - WORTH.wanted);
  const [best] = LIMITS.map((limit) => rewritten(split, limit, 0))
    .filter((one) => one.share >= WORTH.least && one.share <= WORTH.most)
    .sort((a, b) => distance(a) - distance(b));
  if (!best) return undefined;
  return { same: await judged(split, best), redone: await judged(split, rewritten(split, best.limit, REDONE_SHARE)) };
}
