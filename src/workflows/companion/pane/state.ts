// What is known of a workspace's visible pane. Its host alone writes the state, and Claude Code's hooks append events.

import * as z from 'zod/mini';
import { agents, type Signal } from '../../../agents/registry.ts';
import { UserError } from '../../../system/errors.ts';
import { readText } from '../../../system/files.ts';
import { tandemPath } from '../../../system/home.ts';
import { isDead, processSchema } from '../../../system/process.ts';
import { Store } from '../../../system/store.ts';
import { parseJsonAs } from '../../../system/validate.ts';
import { appendLines, removePath } from '../../../system/write.ts';
import { companionSettingsSchema, workspaceKey } from '../store.ts';

const text = z.optional(z.string());

/** A pane keeps the settings that it was opened with, whatever the companion's are. */
const paneSchema = z.extend(companionSettingsSchema, {
  host: processSchema,
  state: z.enum(['starting', 'idle', 'busy']),
  threadId: text,
  /** Where the host takes tasks. */
  inbox: z.string(),
});
export type Pane = z.infer<typeof paneSchema>;

const panes = new Store('run/panes', /^[0-9a-f]{16}$/, paneSchema);

export const panePath = (workspace: string, extension = ''): string =>
  tandemPath('run/panes', workspaceKey(workspace) + extension);

export function livePane(workspace: string): Pane | undefined {
  const pane = panes.read(workspaceKey(workspace));
  return pane && !isDead(pane.host) ? pane : undefined;
}

export function requirePane(workspace: string): Pane {
  const pane = livePane(workspace);
  if (pane) return pane;
  throw new UserError(`The companion of ${workspace} has no live pane.`, 'Open one, or send the task headless.');
}

export function refuseWhilePaneLives(workspace: string): void {
  if (!livePane(workspace)) return;
  throw new UserError('The companion is in use by its visible pane.', 'Work in the pane, or close it first.');
}

export function savePane(workspace: string, pane: Pane): void {
  panes.write(workspaceKey(workspace), pane);
}

export function clearPane(workspace: string): void {
  panes.remove(workspaceKey(workspace));
  removePath(panePath(workspace, '.events'));
}

export function appendEvent(workspace: string, event: Signal): void {
  appendLines(panePath(workspace, '.events'), [JSON.stringify(event)]);
}

/** Returns a function that gives the events that are new since its last call. */
export function followEvents(workspace: string): () => Signal[] {
  let seen = 0;
  return () => {
    const all = readText(panePath(workspace, '.events')) ?? '';
    const fresh = all.slice(seen, all.lastIndexOf('\n') + 1);
    seen += fresh.length;
    return fresh.split('\n').flatMap((line) => (line && parseJsonAs(agents.claude.terminal.signalSchema, line)) || []);
  };
}
