import { existsSync, rmdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Settings } from '../config/settings.ts';
import { clearLeftLock } from '../system/documents/user-file.ts';
import { listFolder } from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import { VERSION } from '../system/package.ts';
import { clearDrafts, targetOf } from '../system/write.ts';
import { lacksClaude, type Programs } from './desired/launcher.ts';
import { desiredState, hookAlone } from './desired/state.ts';
import { type ClaudeProfile, settingsFile } from './locations.ts';
import { planOldData } from './move/old-data.ts';
import { planCodexHook } from './planners/codex-hook.ts';
import { planCodexServer } from './planners/codex-server.ts';
import { adoptFiles, planFiles } from './planners/files.ts';
import { planRuntime } from './planners/runtime.ts';
import { planServer } from './planners/server.ts';
import { planSettings } from './planners/settings.ts';
import { type InstallRecord, readRecord, removeRecord, saveRecord } from './record.ts';
import type { Consent, Planner, SetupStep } from './resource.ts';

/** Programs are installed before the settings that name them. An uninstall runs these in reverse. */
const PLANNERS: Planner[] = [planRuntime, planFiles, planSettings, planServer, planCodexServer, planCodexHook];

export interface Goal {
  settings: Settings;
  /** Take everything out, instead of putting it in. */
  isRemoval?: boolean;
  /** Set up or take out only the hook that holds Codex's polls. This is no install. */
  isHookAlone?: boolean;
  /** Where Node and the agents are. Without this, the launcher keeps the paths that it has. */
  programs?: Programs;
  /** A profile to cover besides those that were set up before. */
  profile?: ClaudeProfile;
  consent?: Consent;
  /** codex-on-claude's folder, whose data comes over. */
  oldFolder?: string;
}

function planAgainst(
  record: InstallRecord,
  { settings, isRemoval, isHookAlone, programs, profile, consent = {}, oldFolder }: Goal,
): SetupStep[] {
  Object.assign(record, programs);
  record.hasHookAlone = isHookAlone;
  if (isHookAlone) {
    const planners = [planRuntime, planFiles, planCodexHook];
    const desired = hookAlone(settings, record);
    return (settings.holdPolls ? planners : planners.toReversed()).flatMap((plan) => plan(desired, record, consent));
  }
  const earlier = record.profiles.filter(({ folder }) => existsSync(folder));
  const isKnown = !profile || earlier.some(({ stateFile }) => stateFile === profile.stateFile);
  record.profiles = isKnown || (settings.figuresOnly && lacksClaude()) ? earlier : [...earlier, profile];
  const desired = desiredState(settings, record);
  adoptFiles(desired.files, record);
  if (isRemoval) return PLANNERS.toReversed().flatMap((planner) => planner({}, record, consent));
  const steps = PLANNERS.flatMap((planner) => planner(desired, record, consent));
  return oldFolder ? [...steps, ...planOldData(oldFolder)] : steps;
}

/** The steps that would bring this machine to the goal. It changes nothing. */
export function planSetup(goal: Goal): SetupStep[] {
  return planAgainst(readRecord(), goal);
}

function removeEmptyFolders(record: InstallRecord): void {
  for (const folder of record.createdFolders.toReversed()) {
    clearDrafts(folder);
    if (existsSync(folder) && listFolder(folder).length === 0) rmdirSync(folder);
  }
  record.createdFolders = record.createdFolders.filter(existsSync);
}

/** A killed run can leave a draft or a lock beside a file that this run has no reason to change. */
async function clearLeftovers({ settings }: Goal, record: InstallRecord, steps: SetupStep[]): Promise<void> {
  const locked = record.profiles.flatMap((profile) => [profile.stateFile, settingsFile(profile)]);
  const others = [...steps, ...desiredState(settings, record).files].map(({ path }) => path);
  const paths = [...locked, ...others, ...Object.keys(record.codexConfigs)];
  for (const folder of new Set(paths.map((path) => dirname(targetOf(path))))) clearDrafts(folder);
  for (const path of locked) await clearLeftLock(path);
}

/** Plans afresh under a lock and applies that plan. A run that is cut short is finished by the next. */
export function applySetup(goal: Goal): Promise<SetupStep[]> {
  return withLock('install', async () => {
    const record = readRecord();
    const steps = planAgainst(record, goal);
    await clearLeftovers(goal, record, steps);
    for (const { apply } of steps) {
      await apply?.(record);
      if (apply) saveRecord(record);
    }
    removeEmptyFolders(record);
    if (goal.isRemoval || (goal.isHookAlone && !goal.settings.holdPolls)) removeRecord();
    else saveRecord(goal.isHookAlone ? record : { ...record, version: VERSION });
    return steps;
  });
}
