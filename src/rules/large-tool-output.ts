import { count, grouped } from '../system/text.ts';
import { BYTES_PER_TOKEN, CUTS_PER_FOLLOW_UP } from './replay/fixes.ts';
import { agentChange, agentNumber, mildestOf, replayRule } from './shared/replayed.ts';

const SETTINGS = {
  codex: {
    key: 'tool_output_token_limit',
    what: "Codex's tool output",
    unit: 'tokens',
    unitsPerToken: 1,
    values: [6000, 4000, 2500],
  },
  claude: {
    key: 'bashOutputMaxChars',
    what: "Claude Code's Bash output",
    unit: 'characters',
    unitsPerToken: BYTES_PER_TOKEN,
    values: [20_000, 15_000, 10_000],
  },
};
const MIN_OUTPUTS = 3;

export default replayRule({
  id: 'large-tool-output',
  title: 'Long tool output is carried through later requests',
  manual: {
    fires: `At least ${MIN_OUTPUTS} outputs ran past a cap. For Claude Code only Bash counts, since the setting reaches no other tool.`,
    fix: 'Applying it sets `tool_output_token_limit` or `bashOutputMaxChars`.',
    rejectIf: 'the agent needs whole files or diffs, and would only fetch them in more pieces',
  },
  diagnose(context) {
    const { agent, recording, saving } = context;
    const { key, what, unit, unitsPerToken, values } = SETTINGS[agent];
    const present = agentNumber(context, agent, [key]);
    const outputsOver = (value: number): number =>
      recording.largeOutputs.filter((bytes) => bytes / BYTES_PER_TOKEN > value / unitsPerToken).length;
    const usable = values.filter((value) => value < (present ?? Infinity) && outputsOver(value) >= MIN_OUTPUTS);
    const inForce = present ? { outputCap: present / unitsPerToken } : {};
    const choice = mildestOf(usable, (value) => saving({ outputCap: value / unitsPerToken }, inForce));
    if (!choice) return undefined;

    const { value, replayed } = choice;
    return {
      title: `Cap ${what} at ${grouped(value)} ${unit}`,
      evidence: `${count(outputsOver(value), 'output')} ran past that, and each was sent again with every later request.`,
      replayed,
      assumes: `One cut output in ${CUTS_PER_FOLLOW_UP} takes another request to read more of it.`,
      downside: 'The part that is cut may hold the line that matters.',
      fix: { changes: [agentChange(context, agent, [key], value)] },
    };
  },
});
