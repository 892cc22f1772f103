import { hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { asTime } from '../agents/fields.ts';
import { histories } from '../agents/histories.ts';
import type { Settings } from '../config/settings.ts';
import { describeError } from '../system/errors.ts';
import { collect, type OnUnreadable, readTail, stampOf } from '../system/files.ts';
import { groupBy } from '../system/groups.ts';
import { recordsWith } from '../system/lines.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { historyFolders } from './folders.ts';

export interface SourceFile {
  agent: AgentName;
  path: string;
  /** The agent's folder that it lies in. */
  folder: string;
  /** A hash of the path. The cache must not name a thread that ran while logging was off. */
  key: string;
  bytes: number;
  createdAt: number;
  modifiedAt: number;
  /** Changes whenever the file does. */
  stamp: string;
}

export interface SourceFiles {
  files: SourceFile[];
  /** One sentence for each file or folder that could not be listed. */
  problems: string[];
}

/** Claude Code is listed first, so that every call it has finished has its turn in the listing of Codex's files. */
const LISTING_ORDER: AgentName[] = ['claude', 'codex'];

/** The hash under which the cache keeps a path or a thread's id. */
export const keyOf = (name: string): string => hash('md5', name).slice(0, 16);

export const notRead = (path: string, reason: string): string => `${path} was not read: ${reason}.`;

export function listSourceFiles(more: Settings['history']): SourceFiles {
  const problems: string[] = [];
  const onUnreadable: OnUnreadable = (path, error) => problems.push(notRead(path, describeError(error)));
  const describe = (agent: AgentName, folder: string, path: string): SourceFile | undefined => {
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile() || stats.size === 0) return undefined;
      // A sidecar that arrives late makes the file a new one, which is read from its start.
      const sidecar = histories[agent].sidecarOf?.(path);
      const key = keyOf(`${path}${(sidecar && statSync(sidecar, { throwIfNoEntry: false })?.size) ?? ''}`);
      return {
        agent,
        path,
        folder,
        key,
        bytes: stats.size,
        createdAt: stats.birthtimeMs,
        modifiedAt: stats.mtimeMs,
        stamp: stampOf(stats),
      };
    } catch (error) {
      onUnreadable(path, error);
      return undefined;
    }
  };
  const files = LISTING_ORDER.flatMap((agent) =>
    historyFolders(agent, more[`${agent}Dirs`], onUnreadable).flatMap((folder) =>
      histories[agent].listFiles(onUnreadable, folder).flatMap((path) => describe(agent, folder, path) ?? []),
    ),
  );
  return { files, problems: problems.sort() };
}

/** Less than this takes a fraction of a second to read. */
const WORTH_DEFERRING_BYTES = 32 * 2 ** 20;
const TAIL_BYTES = [2 ** 12, 2 ** 16];

/** Copying or restoring a file renews its mtime, so the timestamps of its last records are checked too. */
function hasEndedBefore({ path, modifiedAt }: SourceFile, time: number): boolean {
  if (modifiedAt < time) return true;
  for (const bytes of TAIL_BYTES) {
    const times = recordsWith('"timestamp"', readTail(path, bytes)).flatMap(({ timestamp }) => asTime(timestamp) ?? []);
    if (times.length > 0) return Math.max(...times) < time;
  }
  return false;
}

/** The files that ended before `time`, of each agent that has enough of them to be worth a second import. */
export function worthDeferring(files: SourceFile[], time: number): Set<SourceFile> {
  const isLarge = (some: SourceFile[]): boolean =>
    some.reduce((sum, { bytes }) => sum + bytes, 0) > WORTH_DEFERRING_BYTES;
  const isOld = (file: SourceFile): boolean => collect([file.path], () => hasEndedBefore(file, time)).items[0] === true;
  const byAgent = [...groupBy(files, ({ agent }) => agent).values()].filter(isLarge);
  return new Set(
    byAgent
      .map((own) => own.filter(isOld))
      .filter(isLarge)
      .flat(),
  );
}
