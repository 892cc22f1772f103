import { agents } from '../../agents/registry.ts';
import { readConfig } from '../../config/store.ts';
import { lookAtJob } from '../../runner/follow.ts';
import type { Job } from '../../runner/job.ts';
import { jobStore } from '../../runner/job.ts';
import { readThread } from '../../threads/catalog.ts';
import { livePane, type Pane } from './pane/state.ts';
import { attachCommand } from './pane/tmux.ts';
import { type Companion, type CompanionSettings, type Place, readCompanion } from './store.ts';

export interface CompanionStatus extends CompanionSettings {
  workspace: string;
  threadId?: string;
  resumeCommand?: string;
  turns?: number;
  lastJob?: { jobId: string; state: string };
  pane?: { state: Pane['state']; attachCommand: string };
}

export async function lastJobOf({ lastJobId }: Companion): Promise<Job | undefined> {
  return lastJobId && jobStore.read(lastJobId) ? lookAtJob(lastJobId) : undefined;
}

export async function companionStatus({ workspace }: Place): Promise<CompanionStatus> {
  const companion = readCompanion(workspace);
  const { threadId } = companion;
  const [job, pane] = [await lastJobOf(companion), livePane(workspace)];
  const settings = pane ?? companion.settings;
  const {
    model,
    effort,
    sandbox = 'read-only',
    policy = agents.claude.usualPolicy(sandbox, readConfig().settings),
  } = settings;
  return {
    workspace,
    threadId,
    resumeCommand: threadId && agents.claude.threads.resumeCommand?.(threadId),
    turns: threadId ? readThread(threadId)?.turnCount : 0,
    model,
    effort,
    sandbox,
    policy: sandbox === 'read-only' ? undefined : policy,
    lastJob: job && { jobId: job.jobId, state: job.outcome ?? 'running' },
    pane: pane && { state: pane.state, attachCommand: attachCommand(workspace) },
  };
}
