// Keeps what is printed and stored about changed files short, however many there are.
import { pushTo } from '../../system/groups.ts';
import { grouped, oneLine, truncate } from '../../system/text.ts';

const MAX_LISTED = 200;
const MAX_NAMED = 10;
/** Crowded folders are folded first, so that a few edits beside a huge change keep their names. */
const CROWDS = [20, 2];

export interface FileChange {
  /** Relative to the root, with forward slashes. A folder, which ends in a slash, stands for changes inside it. */
  path: string;
  kind: 'added' | 'modified' | 'deleted';
  /** How many changes a folded folder stands for. */
  count?: number;
}

function foldAt(depth: number, crowd: number, changes: FileChange[]): FileChange[] {
  const start = new RegExp(`^(?:[^/]+/){${depth}}`);
  const groups = new Map<string, FileChange[]>();
  for (const change of changes) {
    const folder = change.path.match(start)?.[0];
    if (folder !== undefined) pushTo(groups, `${change.kind} ${folder}`, change);
  }
  const kept = new Set(changes);
  for (const group of [...groups.values()].sort((a, b) => b.length - a.length)) {
    const [first] = group;
    if (!first || kept.size <= MAX_LISTED || group.length < crowd) break;
    for (const change of group) kept.delete(change);
    const count = group.reduce((sum, { count = 1 }) => sum + count, 0);
    kept.add({ path: first.path.match(start)?.[0] || './', kind: first.kind, count });
  }
  return [...kept];
}

/** At most 200 lines that cover every change, in order of path. */
export function summarize(changes: FileChange[]): FileChange[] {
  const deepest = changes.reduce((most, { path }) => Math.max(most, path.split('/').length - 1), 0);
  let listed = changes;
  for (const crowd of CROWDS) {
    // The root is the last resort, since it tells nothing.
    const top = crowd === CROWDS.at(-1) ? 0 : 1;
    for (let depth = deepest; depth >= top && listed.length > MAX_LISTED; depth--)
      listed = foldAt(depth, crowd, listed);
  }
  return listed.toSorted((a, b) => (a.path < b.path ? -1 : 1));
}

/** "a, b, c and 12 more". */
export function nameSome(paths: string[]): string {
  const named = paths.slice(0, MAX_NAMED).map((path) => truncate(oneLine(path), 200));
  return named.join(', ') + (paths.length > MAX_NAMED ? ` and ${grouped(paths.length - MAX_NAMED)} more` : '');
}
