import { removeOlderThan } from '../system/files.ts';
import { tandemPath } from '../system/paths.ts';
import { WEEK_MS } from '../system/time.ts';

/** A checkpoint borrows the repository's objects, and git keeps an unreachable one for this long. */
const KEPT_MS = 2 * WEEK_MS;

export const checkpointPath = (...parts: string[]): string => tandemPath('checkpoints', ...parts);

/** They hold copies of the user's files, so they must go even if no other is ever taken. */
export const removeOldCheckpoints = (): void => removeOlderThan(checkpointPath(), KEPT_MS);
