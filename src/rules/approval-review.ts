import { count } from '../system/text.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';
import { ASKING_TOKENS } from './replay/assumptions.ts';
import { KEYS } from './replay/settings.ts';
import type { Fix } from './rule.ts';
import { type AgentContext, agentChange, replayRule } from './shared/replayed.ts';

const MIN_REQUESTS = 5;
const REVIEWER = KEYS.codex.asksUser;

const SELECT_UNATTENDED = `
  SELECT count(*) AS reviews FROM all_requests
  WHERE role = 'approval-review' AND threadId IN (SELECT threadId FROM logged_turns WHERE frontEnd IN ('exec', 'mcp'))`;

async function fixFor(context: AgentContext, reviewer: unknown): Promise<Fix> {
  // Unset already means that the user is asked, so something other than the file chose the reviewer.
  if (reviewer === null)
    return {
      changes: [],
      step: 'Switch automatic review off in /permissions, or in the app or profile that chooses it.',
    };
  const [unattended] = await context.sql<{ reviews: number }>(SELECT_UNATTENDED);
  if (!unattended?.reviews) return { changes: [agentChange(context, 'codex', REVIEWER, 'user')] };
  const step = `Set ${REVIEWER} to "user" in Codex's config.toml. Your runs of "codex exec" rely on the reviewer, so give them -c ${REVIEWER}=auto_review.`;
  return { changes: [], step };
}

// Allowing more commands would also spare reviews, and is never advised, because it widens what the agent may do.
export default replayRule({
  id: 'approval-review',
  title: 'A model that reviews approvals takes a large share',
  manual: {
    fires: `That model made ${MIN_REQUESTS} or more requests.`,
    fix: 'It sets `approvals_reviewer` to `user`, unless a headless run relies on the reviewer. It never advises a wider sandbox.',
    rejectIf: 'Codex works while you are away, or your plan does not charge for the reviewer',
  },
  async diagnose(context) {
    const { agent, recording, saving } = context;
    const reviews = recording.contexts.filter(({ role }) => role === 'approval-review');
    const requests = reviews.reduce((sum, review) => sum + review.requests.length, 0);
    const reviewer = agent === 'codex' ? context.agentSetting(agent, REVIEWER) : null;
    if (requests < MIN_REQUESTS || reviewer === 'user') return undefined;
    return {
      title: `Answer ${AGENT_LABELS[agent]}'s requests for approval yourself`,
      evidence: `A second model made ${count(requests, 'request')} to decide what the agent may do outside its sandbox.`,
      replayed: saving({ asksUser: true, promptTokens: ASKING_TOKENS }),
      assumes: 'You answer as the reviewer did.',
      downside: `Work stops until you answer, which could have been up to ${count(requests, 'time')}.`,
      fix: await fixFor(context, reviewer),
    };
  },
});
