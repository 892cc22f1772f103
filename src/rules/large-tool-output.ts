import { count, grouped, percent } from '../system/text.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { FOLLOW_UP_RATE } from './replay/assumptions.ts';
import { KEYS } from './replay/settings.ts';
import type { Variant } from './rule.ts';
import { type AgentContext, agentChange, MIN_PART_SHARE, mildestOf, replayRule } from './shared/replayed.ts';

interface Cap {
  name: 'outputCap' | 'readCap';
  path: string[];
  what: string;
  unit: string;
  /** From the mildest on. */
  values: number[];
}

const CAPS: Record<AgentName, Cap[]> = {
  codex: [
    {
      name: 'outputCap',
      path: KEYS.codex.outputCap,
      what: "Codex's tool output",
      unit: 'tokens',
      values: [6000, 4000, 2500],
    },
  ],
  claude: [
    {
      name: 'outputCap',
      path: KEYS.claude.outputCap,
      what: "Claude Code's Bash output",
      unit: 'characters',
      values: [20_000, 15_000, 10_000],
    },
    { name: 'readCap', path: KEYS.claude.readCap, what: "Claude Code's Read", unit: 'tokens', values: [10_000, 6000] },
  ],
};
const MIN_OUTPUTS = 3;

type SetCap = Cap & { value: number };

function advice(context: AgentContext, first: SetCap, others: SetCap[]): Variant {
  const { agent, saving } = context;
  const chosen = [first, ...others];
  const replayed = saving(Object.fromEntries(chosen.map(({ name, value }) => [name, value])));
  return {
    title: `Cap ${chosen.map(({ what, value, unit }) => `${what} at ${grouped(value)} ${unit}`).join(', and ')}`,
    evidence: `${count(replayed.cuts, 'output')} ran past that, and each was sent again with every later request.`,
    replayed,
    value: first.value,
    adds: { count: replayed.cuts, noun: 'cut' },
    assumes: `The agent asks for more of ${percent(FOLLOW_UP_RATE[agent])} of the cut outputs, as it was seen to.`,
    downside: `The part that is cut may hold the line that matters.${chosen.some(({ name }) => name === 'readCap') ? ' A Read of a range past the cap is refused, and must be asked for in parts.' : ''}`,
    fix: {
      changes: chosen.map(({ path, value }) =>
        agentChange(context, agent, path, path[0] === 'env' ? String(value) : value),
      ),
    },
  };
}

export default replayRule({
  id: 'large-tool-output',
  title: 'Long tool output is carried through later requests',
  manual: {
    fires: `At least ${MIN_OUTPUTS} outputs ran past a cap. For Claude Code only Read and commands that succeeded count, since its caps reach nothing else.`,
    fix: 'It sets `tool_output_token_limit`, `bashOutputMaxChars` or `CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS`.',
    rejectIf: 'the agent needs whole files or diffs, and would only fetch them in more pieces',
  },
  diagnose(context) {
    const { agent, recording, saving, present } = context;
    if (recording.outputs.sentBytes.length < MIN_OUTPUTS) return undefined;
    const chosen = CAPS[agent].flatMap((cap) => {
      const lower = cap.values.filter((value) => value < (present[cap.name] ?? Infinity));
      const choice = mildestOf(lower, (value) => saving({ [cap.name]: value }), MIN_PART_SHARE);
      return choice && choice.replayed.cuts >= MIN_OUTPUTS ? { ...cap, ...choice } : [];
    });
    const [first, ...others] = chosen;
    if (!first) return undefined;
    // Of two caps only the first varies.
    const variants = (): Variant[] => first.among.map(({ value }) => advice(context, { ...first, value }, others));
    return { ...advice(context, first, others), variants };
  },
});
