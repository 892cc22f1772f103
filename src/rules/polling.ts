import { count, grouped } from '../system/text.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';
import { LONGEST_WAIT_MS } from './replay/fixes.ts';
import { instruction, replayRule } from './shared/replayed.ts';

/** Fewer than this are an accident, and no habit. */
const MIN_NEEDLESS_POLLS = 5;
const WAIT_LONGER = `When you wait for a running command or a subagent, set yield_time_ms or timeout_ms to ${LONGEST_WAIT_MS} instead of polling.`;
const CLAUDE_STEP =
  'Add to your CLAUDE.md: "Wait for a background command or subagent with one blocking call instead of polling."';

export default replayRule({
  id: 'polling',
  title: 'Requests do nothing but poll a running command or a subagent',
  manual: {
    fires: `Waits of five minutes would have spared ${MIN_NEEDLESS_POLLS} or more polls.`,
    fix: "Applying it adds a sentence to Codex's `developer_instructions`, or prints one for your `CLAUDE.md`. No real model has been seen to obey it.",
    rejectIf: 'you want the agent to watch the output as it comes',
  },
  diagnose(context) {
    const { agent, recording, saving } = context;
    const polls = recording.columns.isPoll.reduce((all, isPoll) => all + isPoll, 0);
    const change = agent === 'codex' ? instruction(context, WAIT_LONGER) : undefined;
    if (polls < MIN_NEEDLESS_POLLS || (agent === 'codex' && !change)) return undefined;
    const replayed = saving({ waitsLong: true });
    if (replayed.changed < MIN_NEEDLESS_POLLS) return undefined;
    return {
      title: `Tell ${AGENT_LABELS[agent]} to wait instead of polling`,
      evidence: `${grouped(polls)} of ${count(recording.columns.isPoll.length, 'request')} only checked on a command or subagent, each with the whole context. Longer waits would have spared ${grouped(replayed.changed)} of them.`,
      replayed,
      assumes: 'The model follows the instruction, and each five minutes of waiting still takes one request.',
      downside: 'A command that hangs is noticed later.',
      fix: change ? { changes: [change] } : { changes: [], step: CLAUDE_STEP },
    };
  },
});
