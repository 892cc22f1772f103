// Codex saves a turn's rights with the thread, and the user's next resume starts from them.

import * as z from 'zod/mini';
import { collect } from '../../system/files.ts';
import { lenient } from '../../system/validate.ts';
import type { Sandbox } from '../../system/vocabulary.ts';
import { findRollouts } from './rollout/files.ts';
import { forEachRecord, parsing } from './rollout/lines.ts';

const recordSchema = z.object({
  turn_id: lenient(z.string()),
  approval_policy: z.unknown(),
  approvals_reviewer: lenient(z.string()),
  active_permission_profile: lenient(z.object({ id: z.string() })),
  permission_profile: z.object({
    type: z.enum(['managed', 'disabled']),
    file_system: z.optional(z.object({ entries: z.optional(z.array(z.object({ access: z.string() }))) })),
  }),
});

export interface SavedRights {
  sandbox: Sandbox;
  /** The name of the permission profile, if the rights came from one. */
  profile?: string;
  approvalPolicy: unknown;
  approvalsReviewer?: string;
  /** Absent for a change of the thread's settings. */
  turnId?: string;
}

function sandboxOf({ type, file_system }: z.infer<typeof recordSchema>['permission_profile']): Sandbox {
  if (type === 'disabled') return 'danger-full-access';
  return (file_system?.entries?.some(({ access }) => access === 'write') ?? true) ? 'workspace-write' : 'read-only';
}

/** Each record of the thread's rights, oldest first. */
export function readRightsHistory(threadId: string): SavedRights[] {
  const history: SavedRights[] = [];
  const read = (path: string): unknown =>
    forEachRecord(path, parsing('turn_context', 'event_msg/thread_settings_applied'), ({ payload }) => {
      const saved = recordSchema.safeParse(payload.thread_settings ?? payload).data;
      if (!saved) return;
      history.push({
        sandbox: sandboxOf(saved.permission_profile),
        profile: saved.active_permission_profile?.id,
        approvalPolicy: saved.approval_policy,
        approvalsReviewer: saved.approvals_reviewer,
        turnId: saved.turn_id,
      });
    });
  // Codex will say what is wrong with a history that cannot be read.
  collect([threadId], () => findRollouts(threadId).map(read));
  return history;
}

/** Undefined where the history does not tell. */
export const readSavedRights = (threadId: string): SavedRights | undefined => readRightsHistory(threadId).at(-1);
