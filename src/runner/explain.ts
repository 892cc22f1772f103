import type { Agent } from '../agents/agent.ts';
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

const LIMIT_STEPS = {
  credits: 'The account is out of credits: its owner can add some. Go on without it for now, and do not retry.',
  'spend-cap':
    'The account has reached its spend cap: its owner can raise it. Go on without it for now, and do not retry.',
  account: 'The limit covers every model of the account. Go on without it for now, and do not retry.',
  model: 'Name another model, or go on without it for now; do not retry this one.',
};

function nextStep({ outcome, errorKind = '', limit = 'model', threadId, resetsAt }: Job, agent: Agent): string {
  if (errorKind === 'not-submitted') return 'Something else has the keyboard in the pane; read its screen.';
  if (errorKind === 'context-overflow') return agent.threads.startOverHint(threadId ?? '', 'full');
  if (outcome === 'session-not-found' || outcome === 'silent-new-session')
    return agent.threads.startOverHint(threadId ?? '', 'gone');
  const reset = resetsAt ? `${describeReset(resetsAt)} ` : '';
  if (errorKind === 'quota') return reset + LIMIT_STEPS[limit];
  if (LIMIT_KINDS.includes(errorKind))
    return `${reset}This passes by itself. Do other work, and try again in a few minutes.`;
  if (errorKind === 'auth') return `The login is missing or has expired. ${agent.loginHint}`;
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
  const agent = agentNamed(job.agent);
  return [cause(job, agent.label), ...detail, ...fallback, nextStep(job, agent)].join('\n');
}
