// Which thread the companion is on, and with which settings.
import { agents } from '../../agents/registry.ts';
import { readConfig } from '../../config/store.ts';
import { holdThread } from '../../runner/claim.ts';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { planTurn } from '../../runner/plan.ts';
import { UserError } from '../../system/errors.ts';
import { truncate } from '../../system/text.ts';
import { upsertThread } from '../../threads/catalog.ts';
import { refuseWhilePaneLives } from './pane/state.ts';
import { type Companion, type CompanionSettings, type Place, updateCompanion, withCompanion } from './store.ts';
import { requestFor } from './tasks.ts';

/** Sets what later tasks get. A setting that is not named stays, and one that no turn could have is refused now. */
export function openCompanion(place: Place, asked: CompanionSettings): Promise<Companion> {
  return withCompanion(place.workspace, async (companion) => {
    const named = Object.fromEntries(Object.entries(asked).filter(([, value]) => value !== undefined));
    const settings = { ...companion.settings, ...named };
    refuseNestedTurn();
    await planTurn(requestFor(place, { ...companion, settings }, { ...named, prompt: '', force: true }));

    // A read-only turn ignores the policy, so one above the cap would otherwise be refused only at the first write.
    if (asked.policy) agents.claude.settings.choosePermissions?.(asked, 'workspace-write', readConfig().settings);
    if (Object.keys(named).length > 0) refuseWhilePaneLives(place.workspace);
    return updateCompanion(place.workspace, { settings });
  });
}

/** Changing the thread during a turn would leave that turn running where no command finds it. */
export async function refuseWhileInUse({ workspace, threadId }: Companion): Promise<void> {
  refuseNestedTurn();
  refuseWhilePaneLives(workspace);
  const release = threadId ? await holdThread(threadId, 'a change of thread') : undefined;
  await release?.();
}

/** The old thread stays in the catalog and in Claude Code's history. */
export function resetCompanion({ workspace }: Place): Promise<Companion> {
  return withCompanion(workspace, async (companion) => {
    await refuseWhileInUse(companion);
    return updateCompanion(workspace, { threadId: undefined, lastJobId: undefined, settings: {} });
  });
}

export function knownSession(sessionId: string): string {
  const threadId = sessionId.trim().toLowerCase();
  if (agents.claude.threads.file(threadId)) return threadId;
  throw new UserError(
    `Claude Code has no session "${truncate(sessionId, 60)}".`,
    'Give its whole id, which /status shows inside it.',
  );
}

export async function moveTo({ workspace, cwd }: Place, threadId: string): Promise<Companion> {
  if (readConfig().settings.threads !== 'off') {
    await upsertThread(threadId, (thread) => ({
      ...thread,
      agent: 'claude',
      originatingCwd: thread.originatingCwd ?? cwd,
    }));
  }
  return updateCompanion(workspace, { threadId, lastJobId: undefined });
}

export function bindCompanion(place: Place, sessionId: string): Promise<Companion> {
  return withCompanion(place.workspace, async (companion) => {
    await refuseWhileInUse(companion);
    return moveTo(place, knownSession(sessionId));
  });
}
