import { agentNamed, agents } from '../../agents/registry.ts';
import { codexHealth } from '../../runner/health.ts';
import { describeError, UserError } from '../../system/errors.ts';
import { runCheck } from './check.ts';
import type { Watch } from './watch.ts';

async function supervisorProblems({ supervisor, threadId }: Watch): Promise<string[]> {
  if (!supervisor) return [];
  if (supervisor.threadId === threadId) return ['A thread cannot supervise itself.'];
  const agent = agentNamed(supervisor.agent);
  try {
    // An open session may not be on disk yet.
    const isOpen = agent === agents.claude && (await agents.claude.sessions.liveIds()).includes(supervisor.threadId);
    const isKnown = isOpen || agent.threads.file(supervisor.threadId) !== undefined;
    return isKnown ? [] : [`${agent.label} has no thread ${supervisor.threadId} to wake as the supervisor.`];
  } catch (error) {
    return [describeError(error)];
  }
}

async function sandboxProblems(watch: Watch): Promise<string[]> {
  if (watch.check === undefined || (await runCheck('exit 0', watch)).exitCode === 0) return [];
  return ['"codex sandbox" cannot run a command here, and the check needs it.'];
}

/** Names everything that is missing at once. It makes no model request. */
export async function requireReadiness(watch: Watch): Promise<void> {
  const health = await codexHealth();
  const asked = [supervisorProblems(watch), ...(health.codex.version ? [sandboxProblems(watch)] : [])];
  const problems = [...health.problems, ...(await Promise.all(asked)).flat()];
  if (problems.length === 0) return;
  const list = problems.map((problem) => `\n- ${problem}`).join('');
  throw new UserError(`Not ready to supervise:${list}`, 'Nothing was started. Put that right and call again.');
}
