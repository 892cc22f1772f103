// Claude Code deletes transcripts after 30 days, so the history is imported without the user asking for a report.

import { spawn } from 'node:child_process';
import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { recordHookFault } from '../log/faults.ts';
import { tandemPath } from '../system/home.ts';
import { tandemCommand } from '../system/package.ts';
import { DAY_MS } from '../system/time.ts';
import { tryWriting, writeText } from '../system/write.ts';

/** Starts an import that outlives this process, unless one was started within `intervalMs`. It never fails. */
export function importInBackground(intervalMs: number = DAY_MS): void {
  // A turn that Tandem runs may have a scratch copy of the agent's folder.
  if (process.env.TANDEM_TURN) return;
  try {
    const mark = tandemPath('run', 'import-started');
    if (Math.abs(Date.now() - (statSync(mark, { throwIfNoEntry: false })?.mtimeMs ?? 0)) < intervalMs) return;
    // Where the mark cannot be written, neither can the log.
    if (tryWriting(() => writeText(mark, ''))) return;
    const [node, ...args] = tandemCommand('import', '--unattended');
    const options = { cwd: homedir(), detached: true, stdio: 'ignore', windowsHide: true } as const;
    spawn(node, args, options).on('error', recordHookFault).unref();
  } catch (error) {
    recordHookFault(error);
  }
}
