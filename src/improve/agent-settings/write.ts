import { readdirSync, rmdirSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { type AgentChange, elementOf, keyPathOf, projectOf } from '../../config/change.ts';
import { askGit } from '../../runner/workspace/git.ts';
import { withElement, withoutSentence, withSentence, withSetting } from '../../system/documents/edit-settings.ts';
import type { SettingsDocument } from '../../system/documents/settings-document.ts';
import { lockUserFile, refuseReadOnly, rewriteUserFile } from '../../system/documents/user-file.ts';
import { appendLines, makePrivateFolder, targetOf, tryWriting } from '../../system/write.ts';
import { documentFor, valueOfChange } from './read.ts';

export function changedText(change: AgentChange, document: SettingsDocument): string {
  const path = keyPathOf(change);
  if (elementOf(change)) return withElement(document, path, change);
  if (change.kind === 'agent') return withSetting(document, path, change.to, change.textEdit, change.keepsParent);
  return change.to === null
    ? withoutSentence(document, path, change.from ?? '', change.textEdit)
    : withSentence(document, path, change.to);
}

/** A file in which nothing is left goes back to what it was before the advice. Null removes it. */
function textToWrite(text: string, changes: AgentChange[]): string | null {
  if (!/^\s*(\{\s*\}\s*)?$/.test(text)) return text;
  if (changes.some(({ isNewFile }) => isNewFile)) return null;
  return changes.find(({ blankText }) => blankText !== undefined)?.blankText ?? text;
}

/** Claude Code has git ignore its personal file, which would otherwise be committed and reach the whole team. */
async function keepOutOfGit(project: string, file: string): Promise<void> {
  if (!(await askGit(project, ['ls-files', '--others', '--exclude-standard', '--', file]))) return;
  const exclude = await askGit(project, ['rev-parse', '--git-path', 'info/exclude']);
  const pattern = `**/${relative(project, file).replaceAll(sep, '/')}`;
  if (exclude) tryWriting(() => appendLines(resolve(project, exclude), [pattern]));
}

/**
 * Makes changes of one file in one step, with one backup. `check` gets each value as it is under the lock, since
 * a running agent may have just changed the file.
 */
export async function writeAgentChanges(
  changes: AgentChange[],
  check: (change: AgentChange, current: unknown) => void,
): Promise<void> {
  const [first] = changes;
  if (!first) return;
  const { file } = documentFor(first);
  refuseReadOnly(file);
  makePrivateFolder(dirname(targetOf(file)));
  const release = await lockUserFile(file);
  try {
    let text: string | undefined;
    for (const change of changes) {
      const stored = documentFor(change);
      const document = { ...stored, text: text ?? stored.text };
      check(change, valueOfChange(change, document));
      text = changedText(change, document);
    }
    rewriteUserFile(file, textToWrite(text ?? '', changes));
  } finally {
    await release();
    if (changes.some(({ isNewFolder }) => isNewFolder) && readdirSync(dirname(file)).length === 0)
      rmdirSync(dirname(file));
  }
  const project = projectOf(first);
  if (project && first.agent === 'claude') await keepOutOfGit(project, file);
}
