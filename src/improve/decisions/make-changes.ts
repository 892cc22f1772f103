import { isDeepStrictEqual } from 'node:util';
import { type AgentChange, type Change, changeTarget, describeValue, isAgentChange } from '../../config/change.ts';
import { valueAt, withValue } from '../../config/keys.ts';
import { type Routine, routineStore, writeRoutine } from '../../config/routines.ts';
import { readConfig, updateSettings } from '../../config/store.ts';
import { UserError } from '../../system/errors.ts';
import { groupBy } from '../../system/groups.ts';
import { readThread, updateThread } from '../../threads/catalog.ts';
import { strategyOf, type Thread, threadSchema } from '../../threads/thread.ts';
import { documentFor, valueOfChange } from '../agent-settings/read.ts';
import { writeAgentChanges } from '../agent-settings/write.ts';

type ThreadChange = Extract<Change, { kind: 'thread' }>;

const fieldOf = (thread: Thread, { field }: ThreadChange): string =>
  field === 'status' ? thread.status : strategyOf(thread);

function currentValue(change: Change): unknown {
  if (change.kind === 'setting') return valueAt(readConfig().stored, change.key) ?? null;
  if (isAgentChange(change)) return valueOfChange(change, documentFor(change));
  if (change.kind === 'routine') return routineStore.read(change.name) ?? null;
  const thread = readThread(change.threadId);
  return thread ? fieldOf(thread, change) : null;
}

function expectUnchanged(change: Change, current: unknown, hint: string): void {
  if (isDeepStrictEqual(current, change.from)) return;
  const [now, before] = [current, change.from].map((value) => describeValue(change, value));
  const how = now === before ? '' : `: it is now ${now}, and was ${before}`;
  throw new UserError(`${changeTarget(change)} has changed meanwhile${how}.`, `Nothing was changed. ${hint}`);
}

/** The changes that are left to make. Refuses them all if someone changed one of the values meanwhile. */
export function checkChanges(changes: Change[], hint: string): Change[] {
  return changes.filter((change) => {
    const current = currentValue(change);
    // One thread that is gone, or already as it should be, must not hold up the rest.
    if (change.kind === 'thread' && (current === null || current === change.to)) return false;
    expectUnchanged(change, current, hint);
    return true;
  });
}

/** Makes one change. A setting or thread is checked again under its lock, in case it has just changed. */
async function write(change: Exclude<Change, AgentChange>, hint: string): Promise<void> {
  if (change.kind === 'setting') {
    await updateSettings((stored) => {
      expectUnchanged(change, valueAt(stored, change.key) ?? null, hint);
      return withValue(stored, change.key, change.to ?? undefined);
    });
  } else if (change.kind === 'thread') {
    await updateThread(change.threadId, (thread) => {
      expectUnchanged(change, fieldOf(thread, change), hint);
      return threadSchema.parse({ ...thread, [change.field]: change.to });
    });
  } else if (change.to === null) routineStore.remove(change.name);
  else writeRoutine(change.to as Routine);
}

function reversed(change: Change): Change {
  const swapped = <Edit extends { from: unknown; to: unknown }>(edit: Edit): Edit => ({
    ...edit,
    from: edit.to,
    to: edit.from,
  });
  return isAgentChange(change) && change.textEdit
    ? { ...swapped(change), textEdit: swapped(change.textEdit) }
    : swapped(change);
}

/** What takes the changes back. A value that is back already, as after an interrupted apply or undo, needs nothing. */
export function undoing(changes: Change[]): Change[] {
  const made = changes.filter((change) => !isDeepStrictEqual(currentValue(change), change.from));
  // Edits of one text come out in the opposite order to that in which they went in.
  return (made.some(isAgentChange) ? made.toReversed() : made).map(reversed);
}

/** The changes whose values are still as they were before. */
export function unmade(changes: Change[]): Change[] {
  return changes.filter((change) => isDeepStrictEqual(currentValue(change), change.from));
}

async function writeAll(changes: Change[], hint: string, onMade?: (made: Change[]) => void): Promise<void> {
  for (const change of changes) {
    if (isAgentChange(change)) continue;
    await write(change, hint);
    onMade?.([change]);
  }
  for (const ofFile of groupBy(changes.filter(isAgentChange), (change) => documentFor(change).file).values()) {
    await writeAgentChanges(ofFile, (change, current) => expectUnchanged(change, current, hint));
    onMade?.(ofFile);
  }
}

/** If one change fails, those that were made are taken back. */
export async function makeChanges(changes: Change[], hint: string): Promise<void> {
  const made: Change[] = [];
  try {
    await writeAll(changes, hint, (some) => made.push(...some));
  } catch (error) {
    await writeAll(made.toReversed().map(reversed), hint);
    throw error;
  }
}
