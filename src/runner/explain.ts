import { agentNamed } from '../agents/registry.ts';
import { truncate } from '../system/text.ts';
import type { Job } from './job.ts';
import { describeReset, LIMIT_KINDS } from './limits.ts';

const MAX_MESSAGE_CHARS = 1500;

function cause({ outcome, errorKind, threadId, replacedBy }: Job, agent: string): string {
  switch (outcome) {
    case 'session-not-found':
      return `Session not found: ${agent} no longer has thread ${threadId}.`;
    case 'silent-new-session':
      return `${agent} started a new thread, ${replacedBy}, instead of resuming ${threadId}, so Tandem stopped the turn.`;
    case 'timeout':
      return `${agent} timed out.`;
    case 'user-cancelled':
      return 'The turn was cancelled.';
    case 'lost':
      return 'The turn was lost: the process that ran it died or froze.';
    default:
      return errorKind === 'other' ? `${agent} failed.` : `${agent} failed (${errorKind}).`;
  }
}

function nextStep({ outcome, errorKind = '', threadId, resetsAt, agent }: Job): string {
  if (errorKind === 'not-submitted') return 'Something else has the keyboard in the pane; read its screen.';
  if (outcome === 'session-not-found' || outcome === 'silent-new-session' || errorKind === 'context-overflow') {
    if (agent === 'claude') {
      return errorKind === 'context-overflow'
        ? 'Compact the session, or start a new one.'
        : 'Start a new session and give it the context. For a companion, reset it ("tandem companion reset").';
    }
    const withNotes = `tandem threads resume ${threadId} --strategy=new "PROMPT"`;
    return `Start a new thread and give it the context. For a thread in the catalog, this carries its notes over: ${withNotes}`;
  }
  if (LIMIT_KINDS.includes(errorKind)) {
    return `${resetsAt ? `${describeReset(resetsAt)} ` : ''}Go on without it for now, and do not retry.`;
  }
  if (errorKind === 'auth') return `Log in with "${agent === 'codex' ? 'codex login' : 'claude auth login'}".`;
  if (errorKind === 'model-not-found') return 'Name another model, or change the setting that names this one.';
  if (errorKind === 'sandbox-mismatch') return 'Check the workspace for changes, and the agent for a managed config.';
  if (!threadId) return 'Check the set-up with "tandem doctor", then try again.';
  return `Thread ${threadId} keeps the work so far; reply to it to go on.`;
}

/** The cause and the next step. `message` is the agent's own, which no job keeps. */
export function explainFailure(job: Job, message?: string): string | undefined {
  if (job.outcome === undefined || job.outcome === 'ok') return undefined;
  const detail = message && job.outcome !== 'session-not-found' ? [truncate(message.trim(), MAX_MESSAGE_CHARS)] : [];
  const fallback = job.fallbackFrom && LIMIT_KINDS.includes(job.errorKind ?? '') ? ['The fallback failed too.'] : [];
  return [cause(job, agentNamed(job.agent).label), ...detail, ...fallback, nextStep(job)].join('\n');
}
