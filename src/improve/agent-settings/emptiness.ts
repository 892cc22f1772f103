// What was empty or missing before advice filled it. Whichever piece is undone last must put that back, so each notes it.

import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type AgentChange, elementOf, keyPathOf, projectOf } from '../../config/change.ts';
import { parseSettings, type SettingsDocument, valueIn } from '../../system/documents/settings-document.ts';
import { valueOfChange } from './read.ts';

type Emptiness = Pick<AgentChange, 'isNewFile' | 'blankText' | 'keepsParent' | 'keepsList' | 'isNewFolder'>;

const parentOf = (change: AgentChange): string[] => keyPathOf(change).slice(0, -1);

/** `earlier` are the changes in force. Those that the document no longer has say nothing of it. */
export function emptinessBefore(change: AgentChange, document: SettingsDocument, earlier: AgentChange[]): Emptiness {
  if (change.from !== null) return { isNewFile: false };
  const { file, text } = document;
  const present = earlier.filter((other) => other.file === file && valueOfChange(other, document) !== null);
  const siblings = present.filter((other) => isDeepStrictEqual(parentOf(other), parentOf(change)));
  const inList = siblings.filter((other) => isDeepStrictEqual(keyPathOf(other), keyPathOf(change)));
  const spelled = (path: string[]): string => JSON.stringify(valueIn(parseSettings(document), path));
  return {
    isNewFile: text === undefined || present.some(({ isNewFile }) => isNewFile),
    blankText: text?.trim() === '' ? text : present.find(({ blankText }) => blankText !== undefined)?.blankText,
    keepsParent: spelled(parentOf(change)) === '{}' || siblings.some(({ keepsParent }) => keepsParent),
    ...(elementOf(change) !== undefined && {
      keepsList: spelled(keyPathOf(change)) === '[]' || inList.some(({ keepsList }) => keepsList),
    }),
    ...(projectOf(change) && {
      isNewFolder: !existsSync(dirname(file)) || present.some(({ isNewFolder }) => isNewFolder),
    }),
  };
}
