// Claude Code has one status line, so Tandem's runs the user's own and adds to it.

import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import type { JsonDocument } from '../../system/documents/json-document.ts';
import { shellQuote } from '../../system/text.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { launcherFile, shellPath } from '../locations.ts';
import type { UndoNotes } from '../record.ts';
import type { PlannedEdit } from './json-file.ts';

const PATH = ['statusLine'];
const COMMAND = [...PATH, 'command'];
/** Without a timer an idle session is not redrawn, and so is not warned before its cache goes cold. */
const REFRESH_SECONDS = 30;

const lineSchema = z.looseObject({ type: z.literal('command'), command: z.string() });
type Line = z.infer<typeof lineSchema>;

const commandFor = (own: string): string =>
  `${shellPath(launcherFile())} statusline${own && ` --wrap=${shellQuote(own)}`}`;

/** The user's command inside one that the installer wrote, or '' if that wraps none. Undefined for any other. */
function unwrapped(command: string): string | undefined {
  const word = command.slice(`${commandFor('')} --wrap=`.length);
  const own = word.startsWith("'") ? word.slice(1, -1).replaceAll(`'\\''`, "'") : word;
  return commandFor(own) === command ? own : undefined;
}

const wrapping = (line: Line): Line => ({
  refreshInterval: REFRESH_SECONDS,
  ...line,
  command: commandFor(line.command),
});

function giveBack(document: JsonDocument, own: string, notes: UndoNotes): PlannedEdit[] {
  const before = parseJsonAs(lineSchema, notes.statusLine ?? '');
  const isUnedited = before && isDeepStrictEqual(wrapping(before), document.valueAt(PATH));
  if (isUnedited && notes.statusLine) document.replaceText(PATH, notes.statusLine);
  else if (own) document.replace(COMMAND, own);
  else document.remove(PATH);
  notes.statusLine = undefined;
  return [{ action: 'remove', detail: own ? 'status line; your own is back' : 'status line' }];
}

export function editStatusLine(document: JsonDocument, isWanted: boolean, notes: UndoNotes): PlannedEdit[] {
  const text = document.textAt(PATH);
  const line = parseJsonAs(lineSchema, text ?? '');
  const own = line && unwrapped(line.command);
  if (own !== undefined) return isWanted ? [] : giveBack(document, own, notes);
  // A line that runs Tandem's in some way of the user's own is left to them.
  if (!isWanted || /tandem\S* statusline\b/.test(line?.command ?? '')) return [];
  if (text === undefined) {
    document.add(PATH, { type: 'command', command: commandFor(''), refreshInterval: REFRESH_SECONDS });
    return [{ action: 'add', detail: 'status line' }];
  }
  if (!line) return [{ action: 'keep', detail: 'your status line, which is not a command' }];
  notes.statusLine = text;
  document.replace(COMMAND, commandFor(line.command));
  if (!('refreshInterval' in line)) document.add([...PATH, 'refreshInterval'], REFRESH_SECONDS);
  return [{ action: 'add', detail: 'status line, after your own' }];
}
