// A companion is a workspace's default thread: this is the pointer to it, and the settings that its turns get.

import { hash } from 'node:crypto';
import * as z from 'zod/mini';
import { type Caller, USER } from '../../runner/request.ts';
import { realFolder, workspaceRoot } from '../../runner/workspace/git.ts';
import { withLock } from '../../system/lock.ts';
import { Store } from '../../system/store.ts';
import { EFFORTS, modelNameSchema, POLICIES, SANDBOXES } from '../../system/vocabulary.ts';

export const companionSettingsSchema = z.object({
  sandbox: z.optional(z.enum(SANDBOXES)),
  policy: z.optional(z.enum(POLICIES)),
  model: z.optional(modelNameSchema),
  effort: z.optional(z.enum(EFFORTS)),
});
export type CompanionSettings = z.infer<typeof companionSettingsSchema>;

const companionSchema = z.looseObject({
  workspace: z.string(),
  /** Absent until the first turn. */
  threadId: z.optional(z.string()),
  lastJobId: z.optional(z.string()),
  settings: z.prefault(companionSettingsSchema, {}),
});
export type Companion = z.infer<typeof companionSchema>;

export interface Place {
  /** The repository's top level, which has one companion. */
  workspace: string;
  /** Where its turns run. */
  cwd: string;
  caller: Caller;
}

export async function placeOf(cwd: string, caller: Caller = USER): Promise<Place> {
  return { workspace: await workspaceRoot(cwd), cwd: realFolder(cwd), caller };
}

/** Short, since it also names a socket, whose whole path may have about 100 bytes. */
export const workspaceKey = (workspace: string): string => hash('sha256', workspace).slice(0, 16);

const companions = new Store('companions', /^[0-9a-f]{16}$/, companionSchema);

export function readCompanion(workspace: string): Companion {
  return companions.read(workspaceKey(workspace)) ?? { workspace, settings: {} };
}

export function updateCompanion(workspace: string, fields: Partial<Companion>): Promise<Companion> {
  return companions.update(workspaceKey(workspace), (companion) => ({
    workspace,
    settings: {},
    ...companion,
    ...fields,
  }));
}

/** For work that decides which thread the companion is on, or who writes to it. */
export function withCompanion<T>(workspace: string, work: (companion: Companion) => Promise<T>): Promise<T> {
  return withLock(`companion-use-${workspaceKey(workspace)}`, () => work(readCompanion(workspace)));
}
