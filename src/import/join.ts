// Finds the Codex turn that each of Claude Code's calls started. Few calls name their turn, and many not even the thread.

import type { Span } from '../agents/codex/rollout/files.ts';
import { scanRollout } from '../agents/codex/rollout/scan.ts';
import { promptFingerprint } from '../log/fingerprint.ts';
import type { Origin, Row } from '../log/row.ts';
import { ifExists, isInside } from '../system/files.ts';
import { SECOND_MS } from '../system/time.ts';
import { spanOfRow } from './sources.ts';
import type { FoundTurn } from './turns.ts';

/** Both programs read one clock, but neither writes a record at the very moment. */
const SLACK_MS = SECOND_MS;
/** How long after a call has returned its turn may still begin in the background. */
const LAUNCH_MS = 30 * SECOND_MS;

/** What Codex records as the source of a thread that each kind of call begins. */
const SOURCES: Partial<Record<Origin, string[]>> = { shell: ['exec'], mcp: ['mcp', 'exec'], plugin: ['vscode'] };
const STARTS_NO_TURN = new Set(['session-not-found', 'archived', 'busy']);

/** From the strongest to the weakest. */
const EVIDENCE = ['thread', 'prompt', 'circumstance'] as const;
type Evidence = (typeof EVIDENCE)[number];
type PromptReader = (turn: FoundTurn) => string | undefined;

interface Candidate extends FoundTurn, Span {}

interface Match {
  call: Row;
  turn: FoundTurn;
  /** Compared in order; lower is better. */
  doubts: number[];
}

const namedThread = (call: Row): string | undefined =>
  call.outcome === 'silent-new-session' ? undefined : call.threadId;

function beginningIn(sorted: Candidate[], { from, to }: Span): Candidate[] {
  const firstFrom = (time: number): number => {
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((sorted[middle] as Candidate).from < time) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return sorted.slice(firstFrom(from), firstFrom(to + 1));
}

/** Prompts are hashed only for the few turns that need telling apart, and the hashes are not kept. */
function promptReader(): PromptReader {
  const fingerprints = new Map<string, string>();
  const read = new Set<string>();
  const onPrompt = (turnId: string, prompt: string): void => {
    if (prompt) fingerprints.set(turnId, promptFingerprint(prompt));
  };
  return ({ path, row }) => {
    if (!read.has(path)) ifExists(() => scanRollout(path, { onPrompt }));
    read.add(path);
    return fingerprints.get(row.turnId);
  };
}

/** Without a thread id or the same prompt, a turn must look in every way like one that this call would start. */
function looksStartedBy(call: Row, { row, meta, to }: Candidate): boolean {
  const isNew = call.newThread || call.outcome === 'silent-new-session';
  const isNearby = !call.cwd || !row.cwd || isInside(call.cwd, row.cwd) || isInside(row.cwd, call.cwd);
  const outlivedCall = call.outcome === 'ok' && to > Date.parse(call.ts) + SLACK_MS;
  const hasSource = SOURCES[call.origin ?? 'manual']?.includes(meta.source ?? '') === true;
  return hasSource && isNearby && !outlivedCall && (row.newThread === true || !isNew);
}

function evidenceWithoutThread(call: Row, turn: Candidate, fingerprintOf: PromptReader): Evidence | undefined {
  const fingerprint = call.fingerprint && fingerprintOf(turn);
  if (fingerprint && fingerprint === call.fingerprint) return 'prompt';
  // A review and the plugin put the caller's words into a prompt of their own.
  const hasOtherPrompt = fingerprint && !turn.isReview && call.origin !== 'plugin';
  return !hasOtherPrompt && looksStartedBy(call, turn) ? 'circumstance' : undefined;
}

function matchesOf(call: Row, turns: Candidate[], fingerprintOf: PromptReader): Match[] {
  if (STARTS_NO_TURN.has(call.errorKind ?? '')) return [];
  const { from, to } = spanOfRow(call);
  const runsOn = call.outcome === 'unknown' && call.elapsedMs === undefined;
  const threadId = namedThread(call);
  return beginningIn(turns, { from: from - SLACK_MS, to: to + (runsOn ? LAUNCH_MS : SLACK_MS) }).flatMap((turn) => {
    if (threadId && turn.row.threadId !== threadId) return [];
    const evidence = threadId ? 'thread' : evidenceWithoutThread(call, turn, fingerprintOf);
    if (!evidence) return [];
    const isOutside = turn.from < from || (turn.from > to && !runsOn);
    const doubts = [
      EVIDENCE.indexOf(evidence),
      Number(isOutside),
      Number(call.cwd !== turn.row.cwd),
      Math.abs(turn.from - from),
    ];
    return { call, turn, doubts };
  });
}

function byDoubt(a: Match, b: Match): number {
  return a.doubts.map((doubt, index) => doubt - (b.doubts[index] ?? 0)).find(Boolean) ?? 0;
}

/** Pairs calls with turns, the surest first. No call gets two turns, and no turn two calls. */
export function joinCalls(calls: Row[], turns: FoundTurn[]): Map<Row, FoundTurn> {
  if (calls.length === 0) return new Map();
  const candidates = turns
    .filter(({ meta }) => !meta.isChild)
    .map((turn) => ({ ...turn, ...spanOfRow(turn.row) }))
    .sort((a, b) => a.from - b.from);
  const fingerprintOf = promptReader();
  const joined = new Map<Row, FoundTurn>();
  const taken = new Set<FoundTurn>();
  for (const { call, turn } of calls.flatMap((call) => matchesOf(call, candidates, fingerprintOf)).sort(byDoubt)) {
    if (joined.has(call) || taken.has(turn)) continue;
    joined.set(call, turn);
    taken.add(turn);
  }
  return joined;
}
