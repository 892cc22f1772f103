import type { Locate } from './copies.ts';
import { threadIdInName } from './files.ts';
import { readMeta } from './records.ts';

function threadIdOf(path: string): string | undefined {
  try {
    return threadIdInName(path) ?? readMeta(path)?.threadId;
  } catch {
    // Whoever reads the whole file reports it.
    return undefined;
  }
}

/** Finds threads among these files, even in one that was renamed. */
export function locatorAmong(paths: string[]): Locate {
  let byThreadId: Map<string | undefined, string> | undefined;
  return (threadId) => {
    byThreadId ??= new Map(paths.map((path) => [threadIdOf(path), path]));
    return byThreadId.get(threadId);
  };
}
