import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod/mini';
import { logFileOf } from '../../log/store.ts';
import { listFolder, readText } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
import { OLDER_TOOL } from '../../system/older-spellings.ts';
import { count } from '../../system/text.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { appendLines, writeText } from '../../system/write.ts';
import { wasRemoved } from '../../threads/catalog.ts';
import { canonicalThreadId, isThreadId } from '../../threads/id.ts';
import type { SetupStep } from '../resource.ts';

// Tandem reads codex-on-claude's formats as they are, so moving is copying whatever is not here yet.

interface Copy {
  size: number;
  run: () => void;
}

const linesOf = (path: string): string[] => (readText(path) ?? '').split(/\r?\n/).filter((line) => line.trim());
const jsonFilesIn = (folder: string): string[] =>
  listFolder(folder)
    .filter((name) => name.endsWith('.json'))
    .map((name) => join(folder, name));

function rowCopies(folder: string): Copy[] {
  return listFolder(folder).flatMap((name) => {
    const day = name.match(/^usage-(\d{4}-\d\d-\d\d)\.jsonl$/)?.[1];
    if (!day) return [];
    const missingLines = (): string[] => {
      const present = new Set(linesOf(logFileOf(day)));
      return linesOf(join(folder, name)).filter((line) => !present.has(line));
    };
    const size = missingLines().length;
    return size > 0 ? { size, run: () => appendLines(logFileOf(day), missingLines()) } : [];
  });
}

const fileCopy = (from: string, to: string): Copy[] =>
  existsSync(to) ? [] : [{ size: 1, run: () => writeText(to, readText(from) ?? '') }];

function threadCopies(folder: string): Copy[] {
  return jsonFilesIn(folder).flatMap((file) => {
    const id = basename(file, '.json');
    if (!isThreadId(id) || wasRemoved(id)) return [];
    return fileCopy(file, tandemPath('threads', `${canonicalThreadId(id)}.json`));
  });
}

/** Only rejections are copied, because applying advice in codex-on-claude changed no setting. */
function rejectionCopies(folder: string): Copy[] {
  const rejection = z.object({ decision: z.literal('rejected') });
  return jsonFilesIn(folder)
    .filter((file) => parseJsonAs(rejection, readText(file) ?? ''))
    .flatMap((file) => fileCopy(file, tandemPath('improvements', basename(file))));
}

const KINDS = [
  { folder: 'logs', noun: 'log row', copiesFrom: rowCopies },
  { folder: 'threads', noun: 'thread', copiesFrom: threadCopies },
  { folder: 'improvements', noun: 'rejection', copiesFrom: rejectionCopies },
] as const;

export function planOldData(oldFolder: string): SetupStep[] {
  return KINDS.flatMap(({ folder, noun, copiesFrom }) => {
    const copies = copiesFrom(join(oldFolder, folder));
    const total = copies.reduce((sum, { size }) => sum + size, 0);
    const apply = (): void => {
      for (const { run } of copies) run();
    };
    const detail = `${count(total, noun)} from ${OLDER_TOOL}`;
    return total > 0 ? { action: 'add' as const, path: tandemPath(folder), detail, apply } : [];
  });
}
