// Where findings point.

import { existsSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import type { FindingPlace } from '../../improve/quality/trace.ts';
import type { Review } from './findings.ts';
import { isBlocking } from './findings.ts';

/** A reviewer may name a file from the repository's top, from its own folder, in full, or as a patch does. */
function pathFromTop(file: string, root: string, cwd: string): string {
  const guesses = [resolve(root, file), resolve(cwd, file), resolve(root, file.replace(/^[ab]\//, ''))];
  return relative(root, guesses.find((path) => existsSync(path)) ?? resolve(root, file)).replaceAll(sep, '/');
}

/** The place of each blocking finding. One without a line has line 0. */
export function blockingPlaces({ findings = [] }: Review, root: string, cwd = root): FindingPlace[] {
  return findings.filter(isBlocking).map(({ file, line }) => ({ path: pathFromTop(file, root, cwd), line: line ?? 0 }));
}
