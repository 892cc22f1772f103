import { count, roughly } from '../system/text.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';
import { replayRule } from './shared/replayed.ts';

const MIN_FORKS = 2;
const BRIEF_THEM = 'Spawn subagents without your conversation (fork_turns="none"), and put what they need in the task.';
const STEPS = {
  codex: `Add to your AGENTS.md: "${BRIEF_THEM}"`,
  claude: 'Add to your CLAUDE.md: "Give a subagent a brief of its own instead of forking the conversation."',
};

export default replayRule({
  id: 'subagent-cost',
  title: 'Subagents are forked with a large conversation',
  manual: {
    fires: `At least ${MIN_FORKS} subagents began with a copy of the conversation.`,
    fix: 'It prints a sentence for your `AGENTS.md` or `CLAUDE.md`. No real model has been seen to obey it.',
    rejectIf: 'your subagents need the discussion so far',
  },
  diagnose(context) {
    const { agent, recording, saving } = context;
    const forks = recording.contexts.filter(({ role }) => role === 'forked-subagent');
    const isTold = agent === 'codex' && String(context.setting(['developer_instructions'])).includes(BRIEF_THEM);
    if (forks.length < MIN_FORKS || isTold) return undefined;
    const inherited = forks.reduce((sum, { requests }) => sum + (recording.columns.input[requests[0] ?? 0] ?? 0), 0);
    return {
      title: `Have ${AGENT_LABELS[agent]} brief its subagents instead of forking`,
      evidence: `${count(forks.length, 'subagent')} began with a copy of the conversation, of ${roughly(inherited / forks.length)} tokens on average, and sent it with every request.`,
      replayed: saving({ briefsSubagents: true }),
      assumes:
        'The model follows the instruction, and each subagent starts with as much as a compacted session, uncached.',
      downside: 'A subagent knows only what its brief says.',
      fix: { changes: [], step: STEPS[agent] },
    };
  },
});
