import { resolve } from 'node:path';
import { agents } from '../../agents/registry.ts';
import { readConfig } from '../../config/store.ts';
import { type Caller, checkMayWrite, folderOf } from '../../runner/request.ts';
import { askGit, realFolder, workspaceRoot } from '../../runner/workspace/git.ts';
import type { Restored, RestoreOptions } from '../../runner/workspace/restore.ts';
import { UserError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { restoreAndNote } from '../follow-work.ts';
import { CLAUDE_LEADS, CODEX_LEADS } from './leads.ts';
import { type CollabRun, createRun, reviewCap, withRun } from './run.ts';
import { type CallSettings, type CollabSettings, resolveSettings } from './settings.ts';
import type { Action, Direction, Step, StepCall, StepInput } from './step.ts';
import { afterStart, alone, claudeLeads } from './step.ts';

export interface Started extends Direction {
  run?: string;
  settings?: CollabSettings;
  notices?: string[];
}

export interface StepResult extends Step, Pick<CollabRun, 'threadId' | 'planRounds' | 'reviewRounds' | 'checkpoint'> {
  run: string;
  maxReviewRounds: number;
}

async function whyNoCodex(): Promise<string | undefined> {
  if (readConfig().settings.usageMode === 'none') return 'the usage mode is "none".';
  const { version } = await agents.codex.probe();
  return version ? undefined : `it does not start. ${agents.codex.installHint}`;
}

export async function startCollab(
  { cwd = '', ...call }: CallSettings & { cwd?: string },
  caller: Caller,
): Promise<Started> {
  const folder = realFolder(resolve(folderOf(caller), cwd));
  const { settings, notices } = resolveSettings(await workspaceRoot(folder), call, folder);
  const cause = await whyNoCodex();
  if (cause) return alone(cause);
  const run = createRun({ cwd: folder, settings, base: await askGit(folder, ['rev-parse', '--verify', 'HEAD']) });
  return { run: run.id, ...afterStart(run), settings, notices };
}

function refuseOutOfTurn(run: CollabRun, action: Action): void {
  if (run.ended)
    throw new UserError(`Run ${run.id} is over: ${run.ended}.`, 'Report to the user, who can ask for a new run.');
  if (action !== 'plan' && !run.hasPlan)
    throw new UserError(`Run ${run.id} has no complete plan yet.`, 'Call "plan" first.');
  if (action === 'plan' && run.planRounds >= run.settings.maxPlanRounds) {
    throw new UserError(
      `Planning has had ${count(run.planRounds, 'round')}, which is its cap.`,
      'Go on with the last plan, amended as the user wishes.',
    );
  }
}

export function takeStep(id: string, action: Action, input: StepInput, call: StepCall): Promise<StepResult> {
  return withRun(id, async (run) => {
    refuseOutOfTurn(run, action);
    const step = await (claudeLeads(run) ? CLAUDE_LEADS : CODEX_LEADS)[action](run, input, call);
    const { threadId, planRounds, reviewRounds, checkpoint } = run;
    return { run: id, ...step, threadId, planRounds, reviewRounds, maxReviewRounds: reviewCap(run), checkpoint };
  });
}

/** Puts the workspace back as it was before Codex first wrote, and ends the run. */
export function restoreRun(id: string, caller: Caller, options?: RestoreOptions): Promise<Restored> {
  return withRun(id, async (run) => {
    if (!run.checkpoint)
      throw new UserError(`Run ${id} has no checkpoint.`, 'One is taken when Claude leads, before Codex first writes.');
    await checkMayWrite(caller, run.cwd);
    const restored = await restoreAndNote(run.checkpoint, options);
    run.ended = 'its checkpoint was restored';
    return restored;
  });
}
