import { agents } from '../agents/registry.ts';
import { isNested } from '../runner/nesting.ts';
import { describeError } from '../system/errors.ts';
import { reviveWatcher } from '../workflows/supervise/service.ts';
import { printNotice } from './output.ts';

/** Every command restarts a dead watcher, except those that report on it or end it, and the hook that must not print. */
export function reviveFor([command, action]: string[]): void {
  if (command === 'doctor' || command === 'uninstall') return;
  if (command === 'watch' && (action === 'service' || action === 'listen')) return;
  try {
    if (!isNested()) reviveWatcher();
  } catch (error) {
    printNotice(`tandem: the watcher could not be revived. ${describeError(error)}`);
  }
}

/** Every command does it, except the status line, which must not wait for Codex. */
export async function restoreRightsFor(command?: string): Promise<void> {
  if (command === 'statusline' || isNested()) return;
  await agents.codex.restoreAllRights().catch((error: unknown) => {
    printNotice(`tandem: a thread could not be given its rights back. ${describeError(error)}`);
  });
}
