import { hash } from 'node:crypto';
import { existsSync, lstatSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { backUp } from '../../system/documents/user-file.ts';
import { ifExists, readText } from '../../system/files.ts';
import { OLDER_TOOL } from '../../system/older-spellings.ts';
import { removePath, replaceFile } from '../../system/write.ts';
import { type InstallRecord, makeParents } from '../record.ts';
import type { Consent, FileResource, Planner, SetupStep } from '../resource.ts';

/** Line ends do not count as an edit: git changes them in a dotfiles checkout. */
const hashOf = (text: string): string => hash('sha256', text.replaceAll('\r\n', '\n'));

const cannotRun = (path: string): boolean => process.platform !== 'win32' && !(statSync(path).mode & 0o100);

/** True if the path or a folder above it is a dangling symlink, as to dotfiles that are not checked out yet. */
const isBehindBrokenLink = (path: string): boolean =>
  !existsSync(path) && (ifExists(() => lstatSync(path)) !== undefined || isBehindBrokenLink(dirname(path)));

function write({ path, content, isProgram }: FileResource, record: InstallRecord): void {
  makeParents(path, record);
  replaceFile(path, content, isProgram ? 0o700 : undefined);
  record.files[path] = hashOf(content);
}

function remove(path: string, record: InstallRecord): void {
  removePath(path);
  delete record.files[path];
}

function planFile(
  path: string,
  wanted: FileResource | undefined,
  record: InstallRecord,
  consent: Consent,
): SetupStep[] {
  if (wanted && isBehindBrokenLink(path)) return [{ action: 'keep', path, detail: 'your link to it is broken' }];
  const text = readText(path);
  const apply = (record: InstallRecord): void => (wanted ? write(wanted, record) : remove(path, record));
  if (text === undefined) return wanted ? [{ action: 'add', path, apply }] : [];
  if (wanted && hashOf(text) === hashOf(wanted.content) && !(wanted.isProgram && cannotRun(path))) return [];

  const action = wanted ? 'update' : 'remove';
  if (hashOf(text) === record.files[path] || wanted?.isProgram) return [{ action, path, apply }];
  const isSuperseded = consent.supersededFiles?.includes(path);
  if (!isSuperseded && !consent.editedFiles) {
    const how = Object.hasOwn(record.files, path) ? 'edited' : 'wrote';
    return [{ action: 'keep', path, detail: `you ${how} it${wanted ? '; "install --force" replaces it' : ''}` }];
  }
  const detail = `${isSuperseded ? `${OLDER_TOOL}'s` : 'yours'}; a backup is kept`;
  const backUpAndApply = (record: InstallRecord): void => {
    backUp(path);
    if (isSuperseded) record.createdFolders.push(dirname(path));
    apply(record);
  };
  return [{ action, path, detail, apply: backUpAndApply }];
}

/** Counts the files that already have the wanted content as Tandem's, which rebuilds a lost install record. */
export function adoptFiles(files: FileResource[], record: InstallRecord): void {
  for (const { path, content } of files) {
    if (hashOf(readText(path) ?? '') === hashOf(content)) record.files[path] = hashOf(content);
  }
}

export const planFiles: Planner = ({ files = [] }, record, consent) => {
  const wanted = new Map(files.map((file) => [file.path, file]));
  const paths = new Set([...wanted.keys(), ...Object.keys(record.files), ...(consent.supersededFiles ?? [])]);
  return [...paths].flatMap((path) => planFile(path, wanted.get(path), record, consent));
};
