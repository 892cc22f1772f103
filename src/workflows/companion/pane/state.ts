// What is known of a workspace's visible pane. Its host alone writes the state; everyone else appends events.
import { appendFileSync, rmSync } from 'node:fs';
import * as z from 'zod/mini';
import { signalSchema } from '../../../agents/claude/interactive.ts';
import { UserError } from '../../../system/errors.ts';
import { PRIVATE_FILE, readText, writeJson } from '../../../system/files.ts';
import { tandemPath } from '../../../system/home.ts';
import { isAlive } from '../../../system/process.ts';
import { parseJsonAs } from '../../../system/validate.ts';
import { keyOf, settingsSchema } from '../store.ts';

const text = z.optional(z.string());

/** A pane keeps the settings that it was opened with, whatever the companion's are. */
const paneSchema = z.extend(settingsSchema, {
  hostPid: z.int(),
  /** Moves while the host runs, since a process id can be reused. */
  seenAt: z.number(),
  state: z.enum(['starting', 'idle', 'busy']),
  threadId: text,
  /** The task that the host has taken on. */
  jobId: text,
});
export type Pane = z.infer<typeof paneSchema>;

const taskSchema = z.object({
  type: z.literal('task'),
  jobId: z.string(),
  isCompact: z.boolean(),
  skill: text,
  tool: text,
  timeoutMs: z.optional(z.number()),
});
export type PaneTask = z.infer<typeof taskSchema>;

const eventSchema = z.union([signalSchema, taskSchema]);
export type PaneEvent = z.infer<typeof eventSchema>;

const SILENT_AFTER_MS = 10 * 60_000;

export const panePath = (workspace: string, extension = ''): string =>
  tandemPath('run', 'panes', keyOf(workspace) + extension);

export function livePane(workspace: string): Pane | undefined {
  const pane = parseJsonAs(paneSchema, readText(panePath(workspace, '.json')) ?? '');
  return pane && isAlive(pane.hostPid) && Date.now() - pane.seenAt < SILENT_AFTER_MS ? pane : undefined;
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
  writeJson(panePath(workspace, '.json'), pane);
}

export function clearPane(workspace: string): void {
  for (const extension of ['.json', '.events']) rmSync(panePath(workspace, extension), { force: true });
}

export function appendEvent(workspace: string, event: PaneEvent): void {
  appendFileSync(panePath(workspace, '.events'), `${JSON.stringify(event)}\n`, { mode: PRIVATE_FILE });
}

/** Returns a function that gives the events that are new since its last call. */
export function followEvents(workspace: string): () => PaneEvent[] {
  let seen = 0;
  return () => {
    const all = readText(panePath(workspace, '.events')) ?? '';
    const fresh = all.slice(seen, all.lastIndexOf('\n') + 1);
    seen += fresh.length;
    return fresh.split('\n').flatMap((line) => (line && parseJsonAs(eventSchema, line)) || []);
  };
}
