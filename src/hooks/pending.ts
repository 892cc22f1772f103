import { rmSync } from 'node:fs';
import type { Row } from '../log/row.ts';
import { readText, removeOlderThan, writeJson } from '../system/files.ts';
import { tandemPath } from '../system/paths.ts';
import { DAY_MS } from '../system/time.ts';

// Rows of turns that run on as background tasks. While this folder is empty, a prompt does not start the hook.
const pendingPath = (...name: string[]): string => tandemPath('run', 'pending', ...name);

export function rememberTask(taskId: string, row: Row): void {
  if (/^\w{1,64}$/.test(taskId)) writeJson(pendingPath(taskId), row);
}

export function takeTask(taskId: string): Row | undefined {
  const text = readText(pendingPath(taskId));
  rmSync(pendingPath(taskId), { force: true });
  return text === undefined ? undefined : JSON.parse(text);
}

/** A task dies with its session, and then no notification comes. */
export function forgetOldTasks(): void {
  removeOlderThan(pendingPath(), DAY_MS);
}
