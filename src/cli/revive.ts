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
