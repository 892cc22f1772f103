// Works out the edits of an agent's file before anything is recorded or written.

import { agents } from '../../agents/registry.ts';
import { sqlText } from '../../analyze/tables/database.ts';
import type { WindowOptions } from '../../analyze/window.ts';
import { withWindow } from '../../analyze/window.ts';
import type { AgentChange, Change } from '../../config/change.ts';
import { changeTarget, isAgentChange, keyPathOf } from '../../config/change.ts';
import type { SettingsDocument } from '../../system/documents/settings-document.ts';
import { parseSettings, valueIn } from '../../system/documents/settings-document.ts';
import { editBetween } from '../../system/documents/text-edit.ts';
import { refuseReadOnly } from '../../system/documents/user-file.ts';
import { UserError } from '../../system/errors.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { refuseOpposite, writableKey } from './allowed.ts';
import { documentFor } from './read.ts';
import { changedText } from './write.ts';

/** The present folder, and those in which the agent worked during the window. */
async function foldersOf(agent: AgentName, window: WindowOptions): Promise<string[]> {
  const rows = await withWindow(window, ({ sql }) =>
    sql<{ cwd: string }>(
      `SELECT DISTINCT cwd FROM turns WHERE agent = ${sqlText(agent)} AND cwd IS NOT NULL ORDER BY cwd`,
    ),
  );
  return [...new Set([process.cwd(), ...rows.map(({ cwd }) => cwd)])];
}

async function refuseOverridden(change: AgentChange, folders: string[]): Promise<void> {
  const rivals = await agents[change.agent].settings.file.rivals(keyPathOf(change), folders);
  const agrees = (value: unknown): boolean =>
    change.kind === 'instruction' ? String(value).includes(change.to ?? '') : String(value) === String(change.to);
  const rival = rivals.find(({ value }) => value !== null && !agrees(value));
  if (!rival) return;
  throw new UserError(
    `${changeTarget(change)} would be overridden by ${rival.source}.`,
    'Nothing was changed. Make the change there, or remove that setting and try again.',
  );
}

function refuseMissingTable(change: AgentChange, document: SettingsDocument): void {
  const table = keyPathOf(change).slice(0, -1);
  if (!writableKey(change)?.needsTable || valueIn(parseSettings(document), table) !== null) return;
  throw new UserError(
    `${document.file} does not define ${table.join('.')}.`,
    'Nothing was changed. Switch it off in the project or the plugin that defines it.',
  );
}

/**
 * Refuses the changes unless each can be made and would take effect, and adds to each what its undo needs. `window` is
 * that of the evidence.
 */
export async function planAgentChanges(changes: Change[], window: WindowOptions = {}): Promise<Change[]> {
  const documents = new Map<AgentName, SettingsDocument>();
  const folders = new Map<AgentName, string[]>();
  const planned: Change[] = [];
  for (const change of changes) {
    if (!isAgentChange(change)) {
      planned.push(change);
      continue;
    }
    const { agent } = change;
    const document = documents.get(agent) ?? documentFor(change);
    refuseOpposite(change);
    refuseMissingTable(change, document);
    refuseReadOnly(document.file);
    const text = changedText(change, document);
    folders.set(agent, folders.get(agent) ?? (await foldersOf(agent, window)));
    await refuseOverridden(change, folders.get(agent) ?? []);
    documents.set(agent, { ...document, text });
    const textEdit = editBetween(document.text ?? '', text);
    planned.push({ ...change, file: document.file, textEdit, isNewFile: document.text === undefined });
  }
  return planned;
}
