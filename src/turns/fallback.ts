import type { Launch } from '../agents/agent.ts';
import { LIMIT_KINDS } from './limits.ts';
import type { Plan } from './plan.ts';
import type { VerifiedAttempt } from './verify.ts';

const CARRY_ON =
  'Your last turn was cut off by a usage limit. Carry on with the request above from where it stopped, ' +
  'without redoing finished work, and answer it in full.';

export const hitLimit = ({ failure }: VerifiedAttempt): boolean => LIMIT_KINDS.includes(failure?.errorKind ?? '');

/** The one retry after a limit: on the same thread, with another model. Undefined when there is none to make. */
export async function fallbackLaunch({ agent, choices }: Plan, first: VerifiedAttempt): Promise<Launch | undefined> {
  const { launch, threadId, facts, tookPrompt } = first;
  const choice = hitLimit(first) ? await agent.fallback(facts, choices) : undefined;
  return choice && { ...launch, ...choice, threadId, prompt: tookPrompt ? CARRY_ON : launch.prompt };
}
