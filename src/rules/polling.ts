import type { Change } from '../config/change.ts';
import { LONGEST_HOLD_MS, SUBAGENT_WAIT_KEYS, SUBAGENT_WAIT_MS, SUBAGENT_WAIT_TABLE } from '../config/poll-waits.ts';
import { count, grouped } from '../system/text.ts';
import { formatDuration } from '../system/time.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';
import { LONGEST_WAIT_MS } from './replay/assumptions.ts';
import type { Fixes } from './replay/fixes.ts';
import {
  type AgentContext,
  type AgentDiagnosis,
  agentChange,
  agentNumber,
  isWorthwhile,
  replayRule,
} from './shared/replayed.ts';

/** Fewer than this are an accident, and no habit. */
const MIN_NEEDLESS_POLLS = 5;
const WAIT_LONGER = `When you wait for a running command or a subagent, set yield_time_ms or timeout_ms to ${LONGEST_WAIT_MS} instead of polling.`;
const STEPS = {
  codex: `Add to your AGENTS.md: "${WAIT_LONGER}"`,
  claude:
    'Add to your CLAUDE.md: "Wait for a background command or subagent with one blocking call instead of polling."',
};

/** A way to stop polls that does not depend on the model. It has no changes where it is in force, or cannot be. */
interface Mechanism {
  fixes: Fixes;
  changes: Change[];
  does: string;
  downside: string;
}

function holdHook({ config }: AgentContext): Mechanism {
  const isOpen = !config.settings.holdPolls && process.platform !== 'win32';
  const longest = formatDuration(LONGEST_HOLD_MS);
  return {
    fixes: { holdsPolls: true },
    changes: isOpen ? [{ kind: 'setting', key: 'holdPolls', from: config.stored.holdPolls ?? null, to: true }] : [],
    does: `Applying this installs a hook in Codex's hooks.json and trusts it in config.toml. It runs a copy of Tandem, and holds the request after an empty poll until a command ends, or for up to ${longest}. The undo takes it out.`,
    downside: `New output, and a correction from Codex's app or an editor, can reach the model up to ${longest} later.`,
  };
}

function longSubagentWait(context: AgentContext): Mechanism {
  const pathOf = (key: string): string[] => [...SUBAGENT_WAIT_TABLE, key];
  const [least, usual, most] = SUBAGENT_WAIT_KEYS;
  // A table in the place of the user's own switch would lose it, and a lower maximum would stop Codex from starting.
  const isSwitch = typeof context.agentSetting('codex', SUBAGENT_WAIT_TABLE) === 'boolean';
  const isCapped = (agentNumber(context, 'codex', pathOf(most)) ?? Infinity) < SUBAGENT_WAIT_MS;
  const short = [usual, least]
    .map(pathOf)
    .filter((path) => (agentNumber(context, 'codex', path) ?? 0) < SUBAGENT_WAIT_MS);
  const wait = formatDuration(SUBAGENT_WAIT_MS);
  return {
    fixes: { waitsForSubagents: true },
    changes: isSwitch || isCapped ? [] : short.map((path) => agentChange(context, 'codex', path, SUBAGENT_WAIT_MS)),
    does: `A wait for a subagent will last until it reports, you send a message, or ${wait} have passed.`,
    downside: `A subagent that hangs is noticed up to ${wait} later.`,
  };
}

function byMechanism(context: AgentContext, seen: string): AgentDiagnosis | undefined {
  const useful = [holdHook(context), longSubagentWait(context)].filter(
    ({ fixes, changes }) => changes.length > 0 && context.saving(fixes).changed >= MIN_NEEDLESS_POLLS,
  );
  if (useful.length === 0) return undefined;
  const replayed = context.saving(Object.assign({}, ...useful.map(({ fixes }) => fixes)));
  if (!isWorthwhile(replayed)) return undefined;
  const version = replayed.fixes.holdsPolls ? ' Your Codex runs the hook, as 0.177.4 does and 0.154.0 does not.' : '';
  return {
    title: 'Make Codex wait instead of polling',
    evidence: `${seen} Making it wait would have spared ${grouped(replayed.changed)} of them. ${useful.map(({ does }) => does).join(' ')}`,
    replayed,
    assumes: `Commands and subagents take as long as they did, and the model polls as it did.${version}`,
    stepReplayed: stepFor(context) ? context.saving({ waitsLong: true }, replayed.fixes) : undefined,
    downside: useful.map(({ downside }) => downside).join(' '),
    fix: { changes: useful.flatMap(({ changes }) => changes), step: stepFor(context) },
  };
}

/** Release 0.2.0 wrote the sentence into Codex's standing instructions. */
function stepFor({ agent, agentSetting }: AgentContext): string | undefined {
  const isTold = agent === 'codex' && String(agentSetting(agent, ['developer_instructions'])).includes(WAIT_LONGER);
  return isTold ? undefined : STEPS[agent];
}

function byAsking(context: AgentContext, seen: string): AgentDiagnosis | undefined {
  const [replayed, step] = [context.saving({ waitsLong: true }), stepFor(context)];
  if (!step || replayed.changed < MIN_NEEDLESS_POLLS) return undefined;
  return {
    title: `Tell ${AGENT_LABELS[context.agent]} to wait instead of polling`,
    evidence: `${seen} Longer waits would have spared ${grouped(replayed.changed)} of them.`,
    replayed,
    assumes: 'The model follows the instruction, and each five minutes of waiting still takes one request.',
    downside: 'A command that hangs is noticed later.',
    fix: { changes: [], step },
  };
}

export default replayRule({
  id: 'polling',
  title: 'Requests do nothing but poll a running command or a subagent',
  manual: {
    fires: `Longer waits would have spared ${MIN_NEEDLESS_POLLS} or more polls.`,
    fix: "It switches on [the hook that holds Codex's polls](install.md#holding-codexs-polls), or lengthens Codex's wait for subagents. It also prints a sentence for your instructions, which no real model has been seen to obey.",
    rejectIf: 'you want the agent to watch the output as it comes',
  },
  diagnose(context) {
    const { poll } = context.recording.columns;
    const polls = poll.filter(Boolean).length;
    if (polls < MIN_NEEDLESS_POLLS) return undefined;
    const seen = `${grouped(polls)} of ${count(poll.length, 'request')} only checked on a command or subagent, each with the whole context.`;
    return (context.agent === 'codex' ? byMechanism(context, seen) : undefined) ?? byAsking(context, seen);
  },
});
