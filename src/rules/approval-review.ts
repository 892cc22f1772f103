import { count } from '../system/text.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';
import { replayRule } from './shared/replayed.ts';

const MIN_REQUESTS = 5;
const REVIEWER = ['approvals_reviewer'];

// Allowing more commands would also spare reviews, and is never advised, because it widens what the agent may do.
export default replayRule({
  id: 'approval-review',
  title: 'A model that reviews approvals takes a large share',
  manual: {
    fires: `That model made ${MIN_REQUESTS} or more requests.`,
    fix: 'It says how to switch the reviewer off, and never advises a wider sandbox.',
    rejectIf: 'Codex works while you are away, or your plan does not charge for the reviewer',
  },
  diagnose(context) {
    const { agent, recording, saving } = context;
    const reviews = recording.contexts.filter(({ role }) => role === 'approval-review');
    const requests = reviews.reduce((sum, review) => sum + review.requests.length, 0);
    const reviewer = agent === 'codex' ? context.agentSetting(agent, REVIEWER) : null;
    if (requests < MIN_REQUESTS || reviewer === 'user') return undefined;
    return {
      title: `Answer ${AGENT_LABELS[agent]}'s requests for approval yourself`,
      evidence: `A second model made ${count(requests, 'request')} to decide what the agent may do outside its sandbox.`,
      replayed: saving({ asksUser: true }),
      assumes: 'You answer as the reviewer did.',
      downside: `Work stops until you answer, which could have been up to ${count(requests, 'time')}.`,
      fix: {
        changes: [],
        // Unset already means that the user is asked, so something other than the file chose the reviewer.
        step:
          reviewer === null
            ? 'Switch automatic review off in /permissions, or in the app or profile that chooses it.'
            : `Set ${REVIEWER} to "user" in Codex's config.toml. "codex exec" then has no one to ask, and refuses.`,
      },
    };
  },
});
