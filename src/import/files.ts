import { hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { histories } from '../agents/histories.ts';
import type { Settings } from '../config/settings.ts';
import { describeError, orUndefined } from '../system/errors.ts';
import { bytesIn, type OnUnreadable, readTail, stampOf } from '../system/files.ts';
import { groupBy } from '../system/groups.ts';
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

/** A quote in a message's own text is escaped, so this matches only a field. */
const TIMESTAMP = /(?<="timestamp":")[^"]*/g;

/** Copying or restoring a file renews its mtime, so the timestamps of its last whole lines are checked too. */
function hasEndedBefore({ path, bytes, modifiedAt }: SourceFile, time: number): boolean {
  if (modifiedAt < time) return true;
  for (const most of TAIL_BYTES) {
    const tail = orUndefined(() => readTail(path, most, bytes).toString('latin1')) ?? '';
    const times = tail.slice(tail.indexOf('\n') + 1, tail.lastIndexOf('\n') + 1).match(TIMESTAMP);
    if (times) return times.every((text) => Date.parse(text) < time);
  }
  return false;
}

/** The files that ended before `time`, of each agent that has enough of them to be worth a second import. */
export function worthDeferring(files: SourceFile[], time: number): SourceFile[] {
  const old = files.filter((file) => hasEndedBefore(file, time));
  return [...groupBy(old, ({ agent }) => agent).values()].filter((own) => bytesIn(own) > WORTH_DEFERRING_BYTES).flat();
}
