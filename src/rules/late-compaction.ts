import { count, roughly } from '../system/text.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';
import { REREAD_TOKENS, restartTokens, SUMMARY_TOKENS } from './replay/fixes.ts';
import { agentChange, agentNumber, mildestOf, replayRule } from './shared/replayed.ts';

/** `margin` is how far short of the setting's value the agent compacts. */
const SETTINGS = {
  codex: { key: 'model_auto_compact_token_limit', margin: 0, values: [600, 400, 300, 200, 180, 150, 120] },
  claude: { key: 'autoCompactWindow', margin: 30_000, values: [700, 500, 400, 300, 250, 200] },
};
/** A limit must let a compacted context double, or the agent would do little but compact. */
const ROOM_TO_WORK = 2;

export default replayRule({
  id: 'late-compaction',
  title: 'Context is carried far past the size at which compacting would pay',
  manual: {
    fires: 'The rule tries limits below your present one, down to twice the size of a freshly compacted context.',
    fix: 'Applying it sets `model_auto_compact_token_limit` or `autoCompactWindow`.',
    rejectIf: 'your work needs details from early in a long session',
  },
  diagnose(context) {
    const { agent, recording, saving } = context;
    const { key, margin, values } = SETTINGS[agent];
    const present = agentNumber(context, agent, [key]);
    const largest = recording.columns.input.reduce((most, size) => Math.max(most, size), 0);
    const usable = values
      .map((thousands) => thousands * 1000)
      .filter((value) => value < (present ?? Infinity) && value - margin < largest)
      .filter((value) => value - margin >= ROOM_TO_WORK * restartTokens(recording));
    const inForce = present ? { compactAt: present - margin } : {};
    const choice = mildestOf(usable, (value) => saving({ compactAt: value - margin }, inForce));
    if (!choice) return undefined;

    const { value, replayed } = choice;
    const limit = value - margin;
    const over = recording.columns.input.reduce((all, size) => all + Number(size > limit), 0);
    const early = margin ? ` ${AGENT_LABELS[agent]} compacts about ${roughly(margin)} short of its window.` : '';
    return {
      title: `Have ${AGENT_LABELS[agent]} compact at about ${roughly(limit)} tokens`,
      evidence: `Every request sends the whole context again, and ${count(over, 'request')} sent more than ${roughly(limit)} tokens, up to ${roughly(largest)}.${early}`,
      replayed,
      assumes: `The work stays the same. Each compaction pays for a ${roughly(SUMMARY_TOKENS[agent])} summary, a fresh context and ${roughly(REREAD_TOKENS)} of reading again.`,
      downside: `A summary loses detail, and there would have been up to ${count(replayed.changed, 'more compaction')}.`,
      fix: { changes: [agentChange(context, agent, [key], value)] },
    };
  },
});
