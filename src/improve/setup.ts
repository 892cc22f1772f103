import { type Change, changesSetup } from '../decisions/change.ts';

/** Brings the installed files in line with the changes. Returns what is left for the user to do. */
export async function refreshSetup(changes: Change[], isRepair = false): Promise<string[]> {
  return isRepair || changes.some(changesSetup) ? ['Run "tandem install", so that Claude Code follows it.'] : [];
}
