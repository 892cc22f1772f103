// The verdicts on changes of the agents' own settings, and what they have saved together.

import type { Window } from '../../analyze/window.ts';
import { isAgentChange, keyPathOf } from '../../config/change.ts';
import type { CurvePoint } from '../../rules/replay/replayer.ts';
import { groupBy, sumOver } from '../../system/groups.ts';
import { count, percent, shellQuote } from '../../system/text.ts';
import { AGENT_LABELS, type AgentName } from '../../system/vocabulary.ts';
import { inHomes, otherHomeOf } from '../agent-settings/homes.ts';
import type { LedgerEntry } from '../decisions/ledger.ts';
import { beforeAndAfter, type VerdictInputs } from '../verdicts/before-after.ts';
import { bareVerdict, type InForce, type Saved, type Verdict, type VerdictState } from '../verdicts/verdict.ts';
import { agentReachedBy, appliedOf } from './applied.ts';
import { comparedSessions } from './compared.ts';
import { knownHarm } from './known-harm.ts';
import {
  type Observed,
  observe,
  type Replay,
  replayBackwards,
  type Sessions,
  savedBy,
  sessionsSince,
  startsSince,
} from './saved.ts';

/** One session can keep to a limit by chance, as when the user compacts by hand. */
const SESSIONS_TO_CALL = 3;
const SESSIONS_FOR_NO_EFFECT = 10;
/** Whether a setting is in force is judged on this many of the latest sessions. */
const SESSIONS_IN_FORCE = 10;
/** After this many, waiting for more is unlikely to settle it. */
const SESSIONS_TO_GIVE_UP = 30;
/** A smaller loss is not worth an alarm. */
const NOTABLE_LOSS = 0.01;

/** What all the changes have saved together. */
export interface SavedInAll extends Saved {
  since: string;
  /** The share that was promised for the same sessions. Null if no promise is known. */
  promised: number | null;
  /** Each agent's running cost, as it was and as it would have been. */
  agents: (Saved & { agent: AgentName; curve: CurvePoint[] })[];
}

/** For advice that cannot be replayed: the kind of request that it should make rarer, by rule id. */
const HABITS: Record<string, [what: string, condition: string]> = {
  polling: ['Polls', 'polled IS NOT NULL'],
  'subagent-cost': ["Forked subagents' requests", `role = 'forked-subagent'`],
  'approval-review': ['Reviews of approvals', `role = 'approval-review'`],
};

async function habitNote({ entry, before, since }: Observed): Promise<string | undefined> {
  const [what, condition] = HABITS[entry.rule ?? ''] ?? [];
  if (!what) return undefined;
  const shareIn = async ({ sql }: Window): Promise<number | null> =>
    (await sql<{ share: number | null }>(`SELECT avg((${condition})::INT) AS share FROM requests`))[0]?.share ?? null;
  const [old, now] = [await shareIn(before), await shareIn(since)];
  if (old === null || now === null) return undefined;
  return `${what} ${now < old ? 'fell' : 'went'} from ${percent(old)} of requests to ${percent(now)}.`;
}

/** The sessions that put each part of a change to the test, oldest first, and whether they kept to it. */
function testsOf({ signs }: Observed, { threads }: Sessions): { did: string; results: boolean[] }[] {
  const beganAt = (id: string): number => threads.get(id)?.beganAt ?? 0;
  return signs.flatMap(({ did, kept, broken }) => {
    const ids = [...kept, ...broken].sort((a, b) => beganAt(a) - beganAt(b));
    const ignoring = new Set(broken);
    return ids.length > 0 ? { did, results: ids.map((id) => !ignoring.has(id)) } : [];
  });
}

const keptIn = (results: boolean[]): number => results.filter(Boolean).length;
const isMostlyKept = (results: boolean[]): boolean => keptIn(results) >= results.length / 2;

/** Goes by the latest sessions, since an override can come or go long after the change. */
function inForceOf({ isOverridden }: Observed, tests: ReturnType<typeof testsOf>): InForce {
  if (tests.length === 0 && isOverridden) return { state: 'no', evidence: "each ran under its project's own value" };
  if (tests.length === 0) return { state: 'unknown', evidence: 'no new session has put it to the test' };
  const latest = tests.map(({ did, results }) => ({ did, all: results, results: results.slice(-SESSIONS_IN_FORCE) }));
  const said = latest.map(
    ({ did, all, results }) =>
      `${keptIn(results)} of ${all.length > results.length ? 'the last ' : ''}${count(results.length, 'session')} ${did}`,
  );
  return { state: latest.some(({ results }) => isMostlyKept(results)) ? 'yes' : 'no', evidence: said.join(', and ') };
}

const OTHER_CAUSES: Record<AgentName, string> = {
  codex: 'a profile chosen with -p, a -c or /fast in the session, an app with its own settings, or another CODEX_HOME',
  claude: 'a --settings or another flag, a variable in your shell, an older version, or another CLAUDE_CONFIG_DIR',
};

/** Names what wins over a change: a file in the sessions' own projects, or anything else if some of them ignored it. */
function overrideOf({ overrides, signs }: Observed): string | undefined {
  const isIgnored = signs.some(({ broken }) => broken.length > 0);
  const override = overrides.find(({ sessions }) => sessions.size > 0) ?? (isIgnored ? overrides[0] : undefined);
  return override && `overridden by ${override.source}. Change or remove the setting there.`;
}

const partlyOverridden = (change: Observed): string | undefined =>
  overrideOf(change) && `In some sessions it is ${overrideOf(change)}`;

/** The likely reason why sessions ignore a change, and what to do. */
function whyIgnored(change: Observed): string {
  const { entry, agent } = change;
  const unset = entry.changes.filter(isAgentChange).find(({ to }) => to === null);
  if (unset)
    return `With ${keyPathOf(unset).join('.')} unset, some models still use the premium tier. Undo this, and apply the advice again.`;
  const override = overrideOf(change);
  if (override) return `It is ${override}`;
  return `The likely cause is ${OTHER_CAUSES[agent]}. Check how you start ${AGENT_LABELS[agent]}, or undo the change.`;
}

const keptBy = ({ signs }: Observed): number => new Set(signs.flatMap(({ kept }) => kept)).size;

function stateOf(change: Observed, saved: Saved, isHarmful: boolean): VerdictState {
  const { checks, promised } = change;
  const isCallable = keptBy(change) >= SESSIONS_TO_CALL;
  const hasLost = isCallable && saved.high < -NOTABLE_LOSS;
  if (isHarmful || hasLost || checks.some(({ finding }) => finding === 'worse')) return 'worse';
  if (isCallable && saved.low > 0 && checks.every(({ finding }) => finding === 'clear')) return 'improved';
  if (keptBy(change) >= SESSIONS_FOR_NO_EFFECT && saved.low <= 0 && promised && saved.high < promised.share / 2)
    return 'no-effect';
  return saved.sessions >= SESSIONS_TO_GIVE_UP ? 'inconclusive' : 'measuring';
}

type Watch = Pick<Verdict, 'comparisons' | 'against' | 'confounders'>;
const NOTHING_WATCHED: Watch = { comparisons: [], against: [], confounders: [] };

/** `against` has the guards that got worse. Only then does it matter what else changed. */
async function watchForHarm({ entry }: Observed, inputs: VerdictInputs): Promise<Watch> {
  const { state, comparisons, against, confounders } = await beforeAndAfter(entry, 'sessionCost', inputs);
  return state === 'worse' ? { comparisons, against, confounders } : { ...NOTHING_WATCHED, comparisons };
}

async function unreplayedVerdict(change: Observed, inputs: VerdictInputs): Promise<Verdict> {
  if (change.isOverridden) return bareVerdict('not-in-force', whyIgnored(change));
  const watch = await watchForHarm(change, inputs);
  const habit = await habitNote(change);
  const isSeen = habit !== undefined || watch.comparisons.length > 0;
  const state = watch.against.length > 0 ? 'worse' : isSeen ? 'done' : 'measuring';
  const note = [habit, 'Its saving cannot be replayed.', partlyOverridden(change)].filter(Boolean).join(' ');
  return { ...bareVerdict(state, note), ...watch, basis: 'observational' };
}

async function replayedVerdict(change: Observed, sessions: Sessions, inputs: VerdictInputs): Promise<Verdict> {
  const tests = testsOf(change, sessions);
  const inForce = inForceOf(change, tests);
  const saved = savedBy([replayBackwards([change], sessions, 'to')]);
  if (inForce.state === 'no') {
    // If it never held, the sessions that seemed to keep to it did so by chance.
    const onceHeld = tests.some(({ results }) => isMostlyKept(results.slice(0, SESSIONS_IN_FORCE)));
    const kept = onceHeld ? saved : { ...saved, costUsd: 0, share: 0, low: 0, high: 0 };
    return { ...bareVerdict('not-in-force', whyIgnored(change)), inForce, saved: kept };
  }
  // A setting that no session has reached cannot have done harm.
  const watch = keptBy(change) > 0 ? await watchForHarm(change, inputs) : NOTHING_WATCHED;
  const note = partlyOverridden(change) ?? (await habitNote(change));
  const verdict = bareVerdict(stateOf(change, saved, watch.against.length > 0), note);
  return { ...verdict, ...watch, basis: 'replayed', inForce, checks: change.checks, saved };
}

async function verdictOn(change: Observed, sessions: Sessions, inputs: VerdictInputs): Promise<Verdict> {
  const { entry, signs, promised } = change;
  const harm = await knownHarm(change);
  const verdict = harm
    ? bareVerdict('worse', harm)
    : await (signs.length > 0 ? replayedVerdict(change, sessions, inputs) : unreplayedVerdict(change, inputs));
  const undo = `tandem suggest --undo=${shellQuote(entry.candidateId)}`;
  return { ...verdict, promised, command: verdict.state === 'worse' ? undo : undefined };
}

export async function judgeSavings(
  all: VerdictInputs,
): Promise<{ verdicts: Map<LedgerEntry, Verdict>; saved: SavedInAll | null }> {
  const entries = all.ledger.filter(({ decision, ts }) => decision === 'applied' && Date.parse(ts) <= all.window.until);
  const verdicts = new Map<LedgerEntry, Verdict>();
  const parts: { agent: AgentName; since: string; replay: Replay }[] = [];
  for (const own of groupBy(entries, (entry) => `${agentReachedBy(entry)} ${otherHomeOf(entry)}`).values()) {
    const [first] = own;
    const agent = first && agentReachedBy(first);
    if (!agent) continue;
    const window = await inHomes(all.window, { [agent]: otherHomeOf(first) });
    const inputs = { ...all, window };
    const sessions = await sessionsSince(window, agent, Date.parse(first.ts));
    const counted: Observed[] = [];
    for (const entry of own) {
      const applied = await appliedOf(entry, agent, window, inputs);
      const starts = await startsSince(applied, window);
      const change = observe(applied, sessions, starts, await comparedSessions(applied, window));
      const verdict = await verdictOn(change, sessions, inputs);
      verdicts.set(entry, verdict);
      // A change that was replaced at once has no sessions, but still counts: the total needs its old value.
      if (verdict.state === 'not-in-force' ? verdict.saved?.costUsd : verdict.saved) counted.push(change);
    }
    const replay = replayBackwards(counted, sessions, 'lastsUntil');
    if (replay.sessions > 0) parts.push({ agent, since: counted[0]?.entry.ts ?? '', replay });
  }
  if (parts.length === 0) return { verdicts, saved: null };

  const total = (usd: (replay: Replay) => number): number => sumOver(parts, ({ replay }) => usd(replay));
  const promised =
    total(({ promisedUsd }) => promisedUsd) / total(({ actualUsd, savedUsd }) => actualUsd + savedUsd[1]);
  const saved = {
    ...savedBy(parts.map(({ replay }) => replay)),
    since: parts.map(({ since }) => since).sort()[0] ?? '',
    promised: Number(promised.toFixed(4)) || null,
    agents: parts.map(({ agent, replay }) => ({ agent, ...savedBy([replay]), curve: replay.curve })),
  };
  return { verdicts, saved };
}
