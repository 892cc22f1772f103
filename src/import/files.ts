import { hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { histories } from '../agents/histories.ts';
import { describeError } from '../system/errors.ts';
import type { OnUnreadable } from '../system/files.ts';
import { stampOf } from '../system/files.ts';
import type { AgentName } from '../system/vocabulary.ts';

export interface SourceFile {
  agent: AgentName;
  path: string;
  /** Stands for the path in the cache, which must not name a thread that ran while logging was off. */
  key: string;
  bytes: number;
  createdAt: number;
  /** Changes whenever the file does. */
  stamp: string;
}

export interface SourceFiles {
  files: SourceFile[];
  /** One sentence for each file or folder that could not be listed. */
  problems: string[];
}

/** Callers come first, so that the turn of every call that has ended is in a file that is listed afterwards. */
const LISTING_ORDER: AgentName[] = ['claude', 'codex'];

/** Stands for a path or a thread's id in the cache. */
export const keyOf = (name: string): string => hash('md5', name).slice(0, 16);

export const notRead = (path: string, reason: string): string => `${path} was not read: ${reason}.`;

export function listSourceFiles(): SourceFiles {
  const problems: string[] = [];
  const onUnreadable: OnUnreadable = (path, error) => problems.push(notRead(path, describeError(error)));
  const describe = (agent: AgentName, path: string): SourceFile | undefined => {
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile() || stats.size === 0) return undefined;
      // A sidecar that arrives late makes the file a new one, which is read from its start.
      const sidecar = histories[agent].sidecarOf?.(path);
      const key = keyOf(`${path}${(sidecar && statSync(sidecar, { throwIfNoEntry: false })?.size) ?? ''}`);
      return { agent, path, key, bytes: stats.size, createdAt: stats.birthtimeMs, stamp: stampOf(stats) };
    } catch (error) {
      onUnreadable(path, error);
      return undefined;
    }
  };
  const files = LISTING_ORDER.flatMap((agent) =>
    histories[agent].listFiles(onUnreadable).flatMap((path) => describe(agent, path) ?? []),
  );
  return { files, problems: problems.sort() };
}
