// The verdicts on changes of the agents' own settings, and what they have saved together.

import { agents } from '../../agents/registry.ts';
import type { Window } from '../../analyze/window.ts';
import { isAgentChange, keyPathOf, projectOf } from '../../config/change.ts';
import type { CurvePoint } from '../../rules/replay/replayer.ts';
import { groupBy } from '../../system/groups.ts';
import { count, percent, shellQuote } from '../../system/text.ts';
import { AGENT_LABELS, type AgentName } from '../../system/vocabulary.ts';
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

/** What advice that cannot be replayed was meant to make rarer. */
const HABITS: Record<string, [what: string, condition: string]> = {
  polling: ['Polls', 'polled IS NOT NULL'],
  'subagent-cost': ["Forked subagents' requests", `role = 'forked-subagent'`],
  'approval-review': ['Reviews of approvals', `role = 'approval-review'`],
};

async function habitNote({ entry, agent, before, from, to }: Observed, window: Window): Promise<string | undefined> {
  const [what, condition] = HABITS[entry.rule ?? ''] ?? [];
  if (!what) return undefined;
  const after = window.with({ from, beganAfter: from, until: Math.min(to, window.until), filter: { agent } });
  const shareIn = async ({ sql }: Window): Promise<number | null> =>
    (await sql<{ share: number | null }>(`SELECT avg((${condition})::INT) AS share FROM requests`))[0]?.share ?? null;
  const [old, now] = [await shareIn(before), await shareIn(after)];
  if (old === null || now === null) return undefined;
  return `${what} ${now < old ? 'fell' : 'went'} from ${percent(old)} of requests to ${percent(now)}.`;
}

function inForceOf({ signs }: Observed): InForce {
  const tested = signs.filter(({ kept, broken }) => kept.length + broken.length > 0);
  if (tested.length === 0) return { state: 'unknown', evidence: 'no new session has put it to the test' };
  const said = tested.map(
    ({ did, kept, broken }) => `${kept.length} of ${count(kept.length + broken.length, 'session')} ${did}`,
  );
  const isKept = tested.some(({ kept, broken }) => kept.length >= broken.length);
  return { state: isKept ? 'yes' : 'no', evidence: said.join(', and ') };
}

const OTHER_CAUSES: Record<AgentName, string> = {
  codex: 'a profile chosen with -p, a -c or /fast in the session, an app with its own settings, or another CODEX_HOME',
  claude: 'a --settings or another flag, a variable in your shell, an older version, or another CLAUDE_CONFIG_DIR',
};

/** The likely reason why sessions ignore a change, and what to do. */
async function whyIgnored({ entry, agent, ignoredBy }: Observed, { threads }: Sessions): Promise<string> {
  const folders = [...new Set([...ignoredBy].flatMap((id) => threads.get(id)?.project ?? []))];
  for (const change of entry.changes.filter(isAgentChange)) {
    if (change.to === null)
      return `With ${keyPathOf(change).join('.')} unset, some models still use the premium tier. Undo this, and apply the advice again.`;
    const rivals = await agents[agent].settings.file.rivals(keyPathOf(change), folders, true, projectOf(change));
    const rival = rivals.find(({ value }) => value !== null && String(value) !== String(change.to));
    if (rival) return `It is overridden by ${rival.source}. Change or remove the setting there.`;
  }
  return `The likely cause is ${OTHER_CAUSES[agent]}. Check how you start ${AGENT_LABELS[agent]}, or undo the change.`;
}

function stateOf(
  { signs, checks, promised }: Observed,
  saved: Saved,
  inForce: InForce,
  isHarmful: boolean,
): VerdictState {
  const keptBy = new Set(signs.flatMap(({ kept }) => kept)).size;
  if (inForce.state === 'no') return 'not-in-force';
  const hasLost = keptBy >= SESSIONS_TO_CALL && saved.high < -NOTABLE_LOSS;
  if (isHarmful || hasLost || checks.some(({ finding }) => finding === 'worse')) return 'worse';
  const isClear = checks.every(({ finding }) => finding === 'clear');
  if (keptBy >= SESSIONS_TO_CALL && saved.low > 0 && isClear) return 'improved';
  if (keptBy >= SESSIONS_FOR_NO_EFFECT && saved.low <= 0 && promised && saved.high < promised.share / 2)
    return 'no-effect';
  return saved.sessions >= SESSIONS_TO_GIVE_UP ? 'inconclusive' : 'measuring';
}

async function verdictOn(change: Observed, sessions: Sessions, inputs: VerdictInputs): Promise<Verdict> {
  const { entry, signs, checks, promised } = change;
  const undo = `tandem suggest --undo=${shellQuote(entry.candidateId)}`;
  const harm = await knownHarm(change);
  if (harm) return { ...bareVerdict('worse', harm), promised, command: undo };

  const { state: watched, comparisons, against, confounders } = await beforeAndAfter(entry, 'sessionCost', inputs);
  const isHarmful = watched === 'worse';
  const watch = { comparisons, against, confounders: isHarmful ? confounders : [], needs: 0, promised };
  const habit = await habitNote(change, inputs.window);
  if (signs.length === 0) {
    const state = isHarmful ? 'worse' : habit ? 'done' : 'measuring';
    const note = `${habit ?? ''} Its saving cannot be replayed.`.trim();
    return { ...watch, state, basis: 'observational', note, command: isHarmful ? undo : undefined };
  }

  const inForce = inForceOf(change);
  const saved = savedBy([replayBackwards([change], sessions, 'to')]);
  const state = stateOf(change, saved, inForce, isHarmful);
  if (state === 'not-in-force')
    return {
      ...bareVerdict(state, await whyIgnored(change, sessions)),
      inForce,
      promised,
      saved: { ...saved, costUsd: 0, share: 0, low: 0, high: 0 },
    };
  return {
    ...watch,
    state,
    basis: 'replayed',
    inForce,
    checks,
    saved,
    note: habit,
    command: state === 'worse' ? undo : undefined,
  };
}

/** Each later promise was made on what the earlier ones leave. */
function promisedBy(changes: Observed[]): number {
  const lasting = changes.filter(({ entry }) => !entry.undoneAt);
  return (
    1 - (lasting.length > 0 ? lasting : changes).reduce((left, { promised }) => left * (1 - (promised?.share ?? 0)), 1)
  );
}

export async function judgeSavings(
  inputs: VerdictInputs,
): Promise<{ verdicts: Map<LedgerEntry, Verdict>; saved: SavedInAll | null }> {
  const { window, ledger } = inputs;
  const entries = ledger.filter(({ decision, ts }) => decision === 'applied' && Date.parse(ts) <= window.until);
  const verdicts = new Map<LedgerEntry, Verdict>();
  const parts: { agent: AgentName; since: string; replay: Replay; promised: number }[] = [];
  for (const [agent, own] of groupBy(entries, agentReachedBy)) {
    if (!agent) continue;
    const sessions = await sessionsSince(window, agent, Date.parse(own[0]?.ts ?? ''));
    const counted: Observed[] = [];
    for (const entry of own) {
      const applied = await appliedOf(entry, agent, window, inputs);
      const change = observe(
        applied,
        sessions,
        await startsSince(applied, window),
        await comparedSessions(applied, window),
      );
      const verdict = await verdictOn(change, sessions, inputs);
      verdicts.set(entry, verdict);
      // A value that a tighter one replaced at once has no sessions of its own, and still has the old value for the total.
      if (verdict.saved && verdict.state !== 'not-in-force') counted.push(change);
    }
    const replay = replayBackwards(counted, sessions, 'lastsUntil');
    if (replay.sessions > 0)
      parts.push({ agent, since: counted[0]?.entry.ts ?? '', replay, promised: promisedBy(counted) });
  }
  if (parts.length === 0) return { verdicts, saved: null };

  const wouldCost = ({ replay }: (typeof parts)[0]): number => replay.actualUsd + replay.savedUsd[1];
  const promisedUsd = parts.reduce((sum, part) => sum + part.promised * wouldCost(part), 0);
  const saved = {
    ...savedBy(parts.map(({ replay }) => replay)),
    since: parts.map(({ since }) => since).sort()[0] ?? '',
    promised: Number((promisedUsd / parts.reduce((sum, part) => sum + wouldCost(part), 0)).toFixed(4)) || null,
    agents: parts.map(({ agent, replay }) => ({ agent, ...savedBy([replay]), curve: replay.curve })),
  };
  return { verdicts, saved };
}
