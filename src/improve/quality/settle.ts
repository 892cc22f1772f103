// Tells the log whether findings were acted on and edits were kept, once the repository shows it.

import { existsSync } from 'node:fs';
import { readConfig } from '../../config/store.ts';
import { keyedHash } from '../../log/fingerprint.ts';
import type { Row } from '../../log/row.ts';
import { logRow } from '../../runner/record.ts';
import type { Restored } from '../../runner/workspace/restore.ts';
import { explained, UserError } from '../../system/errors.ts';
import { groupBy } from '../../system/groups.ts';
import { DAY_MS, WEEK_MS } from '../../system/time.ts';
import { amendTrialTurn } from '../trials/arms.ts';
import { type Commits, commitsSince, WorkTree } from './look.ts';
import { currentBranch, listFiles } from './repository.ts';
import { type Mark, saveTrace, type Trace, traceStore } from './trace.ts';

/** Until then, an unchanged finding may yet be fixed, and missing edits may only be stashed. */
const PATIENCE_MS = DAY_MS;
/** After this, a change to the same lines is more likely to be other work. */
const FOLLOWED_MS = WEEK_MS;
const MAX_TRACES = 100;
const MAX_REPOSITORIES = 5;

type Learned = Pick<Row, 'followedFindings' | 'actedFindings' | 'edits'>;

const ageOfTrace = ({ endedAt }: Trace): number => Date.now() - Date.parse(endedAt);
const isMost = (marks: Mark[], test: (mark: Mark) => boolean): boolean => 2 * marks.filter(test).length > marks.length;

/** The row joins the turn's own by its id. */
async function record(trace: Trace, learned: Learned): Promise<void> {
  const { turnId, endedAt: ts } = trace;
  logRow(readConfig(), { ts, observer: 'manual', turnId, ...learned });
  await amendTrialTurn(turnId, learned);
}

/** Evidence is a by-product, so a home that cannot be written or a repository that cannot be read stops nothing. */
export async function ifPossible(work: () => Promise<unknown>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (!(explained(error) instanceof UserError)) throw error;
  }
}

function ofReview(trace: Trace, tree: WorkTree): Learned | undefined {
  const held = trace.marks.flatMap((mark) => tree.holds(mark, 'review') ?? []);
  const actedFindings = held.filter((holds) => !holds).length;
  const isTold = actedFindings > 0 || ageOfTrace(trace) > PATIENCE_MS;
  const isNews = held.length > 0 && isTold && actedFindings !== trace.actedFindings;
  return isNews ? { followedFindings: held.length, actedFindings } : undefined;
}

function ofWrite(trace: Trace, commits: Commits, tree?: WorkTree): Learned | undefined {
  const { marks, startedAt, edits } = trace;
  if (isMost(marks, (mark) => commits.made(mark, Date.parse(startedAt)))) return { edits: 'kept' };
  if (!tree || edits === 'undone' || !commits.isComplete || ageOfTrace(trace) < PATIENCE_MS) return undefined;
  const isGone = (mark: Mark): boolean =>
    tree.holds(mark, 'write') === false && !commits.made(mark, Date.parse(startedAt));
  return isMost(marks, isGone) ? { edits: 'undone' } : undefined;
}

async function settleIn(root: string, traces: Trace[]): Promise<void> {
  const writes = traces.filter(({ kind }) => kind === 'write');
  const [paths, branch, commits] = await Promise.all([
    listFiles(root),
    currentBranch(root),
    writes.length > 0 ? commitsSince(root, writes) : undefined,
  ]);
  const workTree = new WorkTree(root, paths);
  for (const trace of traces) {
    // On another branch the files differ for reasons of their own.
    const tree = trace.branch === keyedHash(branch) ? workTree : undefined;
    const learned = trace.kind === 'review' ? tree && ofReview(trace, tree) : commits && ofWrite(trace, commits, tree);
    if (learned) await record(trace, learned);
    const isLastLook = ageOfTrace(trace) > FOLLOWED_MS && (tree !== undefined || learned !== undefined);
    if (isLastLook) traceStore.remove(keyedHash(trace.turnId));
    else if (learned) saveTrace({ ...trace, ...learned });
  }
}

function isOpen(trace: Trace): boolean {
  const { marks, edits, actedFindings, root } = trace;
  return marks.length > 0 && edits !== 'kept' && actedFindings !== marks.length && existsSync(root);
}

/** Looks at the latest open traces, in one repository or in the few that were used last. */
export async function settleTraces(onlyIn?: string): Promise<void> {
  const open = traceStore
    .list()
    .items.filter((trace) => (onlyIn ?? trace.root) === trace.root && isOpen(trace))
    .sort((a, b) => ageOfTrace(a) - ageOfTrace(b));
  for (const [root, traces] of [...groupBy(open, ({ root }) => root)].slice(0, MAX_REPOSITORIES)) {
    await ifPossible(() => settleIn(root, traces.slice(0, MAX_TRACES)));
  }
}

/**
 * Call after files were put back. A write turn whose lines went with that is undone, as is the turn that is named, and
 * one whose lines came back is open again.
 */
export function noteRestore(root: string, { files }: Restored, turnId?: string): Promise<void> {
  return ifPossible(async () => {
    const tree = new WorkTree(
      root,
      files.map(({ path }) => path),
    );
    for (const trace of traceStore.list().items.filter((one) => one.root === root && one.kind === 'write')) {
      const are = (held: boolean): boolean =>
        isMost(trace.marks, (mark) => tree.names(mark) && tree.holds(mark, 'write') === held);
      const isUndone = trace.turnId === turnId || are(false);
      const edits = isUndone ? 'undone' : trace.edits === 'undone' && are(true) ? 'open' : trace.edits;
      if (edits === trace.edits) continue;
      await record(trace, { edits });
      saveTrace({ ...trace, edits });
    }
  });
}
