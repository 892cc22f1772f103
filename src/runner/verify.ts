// Holds a finished run against the agent's own history, which knows what the stream does not.
import type { Agent, TurnFacts } from '../agents/agent.ts';
import { asSandbox, isWider } from '../system/vocabulary.ts';
import type { Attempt } from './attempt.ts';

export interface VerifiedAttempt extends Attempt {
  /** The prompt is in the thread, so sending it again would repeat it. */
  tookPrompt: boolean;
  isDegraded: boolean;
}

const known = (facts: TurnFacts = {}): TurnFacts =>
  Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined));

function sandboxFailure({ launch }: Attempt, facts: TurnFacts): Attempt['failure'] {
  const used = asSandbox(facts.sandbox);
  if (!used || !isWider(used, launch.sandbox)) return undefined;
  const message = `It ran with ${used} although ${launch.sandbox} was asked for.`;
  return { outcome: 'tool-error', errorKind: 'sandbox-mismatch', message };
}

export async function verify(agent: Agent, attempt: Attempt): Promise<VerifiedAttempt> {
  const { threadId, launch, startedAt, failure, activity } = attempt;
  const { model, effort, cwd, sandbox } = launch;
  const hasHistory = threadId !== undefined && failure?.outcome !== 'session-not-found' && !attempt.replacedBy;
  const recorded = hasHistory ? await agent.lastTurn(threadId, startedAt) : undefined;
  const streamed = agent.streamCountsTokens ? known({ tokens: attempt.facts.tokens }) : {};
  const facts = { model, effort, cwd, sandbox, ...known(attempt.facts), ...known(recorded), ...streamed };

  const ranCommand = activity.some((item) => item.type === 'command' && item.exitCode === 0);
  const [record] = threadId && recorded && !ranCommand ? agent.readTurns(threadId, (id) => id === recorded.turnId) : [];
  return {
    ...attempt,
    facts,
    failure: sandboxFailure(attempt, facts) ?? failure,
    tookPrompt: activity.length > 0 || record?.tookPrompt === true,
    isDegraded: record?.isSandboxBroken === true,
  };
}
