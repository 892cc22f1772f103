import { count } from '../system/text.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';
import { CACHE_MS } from './replay/assumptions.ts';
import { KEYS } from './replay/settings.ts';
import {
  type AgentContext,
  type AgentDiagnosis,
  agentChange,
  isWorthwhile,
  MIN_PART_SHARE,
  replayRule,
} from './shared/replayed.ts';

/** Fewer than this are an accident, and no habit. */
const MIN_MISSES = 3;
const LIFETIMES = { cacheMs: "Claude Code's cache", subagentCacheMs: "its subagents' cache" } as const;

function longerLifetime(context: AgentContext): AgentDiagnosis | undefined {
  if (context.agent !== 'claude') return undefined;
  const hasSubagents = context.recording.contexts.some(({ role }) => role.endsWith('subagent'));
  const names = (['cacheMs', 'subagentCacheMs'] as const).filter((name) => {
    if (name === 'subagentCacheMs' && !hasSubagents) return false;
    const { share, harmed } = context.saving({ [name]: CACHE_MS.long });
    return share >= MIN_PART_SHARE && !harmed;
  });
  if (names.length === 0) return undefined;
  const replayed = context.saving(Object.fromEntries(names.map((name) => [name, CACHE_MS.long])));
  const whose =
    names[0] === 'cacheMs'
      ? names.map((name) => LIFETIMES[name]).join(' and ')
      : "the cache of Claude Code's subagents";
  return {
    title: `Keep ${whose} for an hour`,
    evidence: `On ${count(replayed.changed, 'occasion')} a pause of 5 to 60 minutes let the cache expire, and the whole context was written again.`,
    replayed,
    assumes: 'Every cache write pays the dearer one-hour price.',
    downside: 'A session with no pauses costs more.',
    fix: { changes: names.map((name) => agentChange(context, 'claude', KEYS.claude[name], '1h')) },
  };
}

function compactBeforeBreaks({ agent, saving }: AgentContext): AgentDiagnosis {
  const replayed = saving({ compactsBeforeBreaks: true });
  return {
    title: `Compact a large ${AGENT_LABELS[agent]} session before you leave it`,
    evidence: `On ${count(replayed.changed, 'occasion')} you came back to a large context after its cache had expired, and paid for all of it again.`,
    replayed,
    assumes: 'Each break pays for a summary and a fresh context. The smaller context afterwards is not counted.',
    downside: 'A summary loses detail.',
    fix: { changes: [], step: 'Run /compact before a long break, or start a new session after it.' },
  };
}

function keepModel({ agent, recording, saving }: AgentContext): AgentDiagnosis | undefined {
  if (recording.models.length < 2) return undefined;
  const replayed = saving({ keepsModel: true });
  return {
    title: `Keep to one model in a ${AGENT_LABELS[agent]} session`,
    evidence: `On ${count(replayed.changed, 'occasion')} a change of model lost the cache, and the whole context was paid for again.`,
    replayed,
    assumes: 'The whole session runs on the dearest of its models, and finds the cache warm.',
    downside: 'A session cannot move to a better model when its work turns out to be hard.',
    fix: {
      changes: [],
      step: 'Choose the model as a session starts, and give work for another model to a new session.',
    },
  };
}

const isClear = (remedy?: AgentDiagnosis): remedy is AgentDiagnosis =>
  remedy !== undefined && remedy.replayed.changed >= MIN_MISSES && isWorthwhile(remedy.replayed);

export default replayRule({
  id: 'cold-cache',
  title: 'A large context is written again after a break or a change of model',
  manual: {
    fires: `A one-hour cache, compacting before a break, or keeping to one model would have spared ${MIN_MISSES} or more cache misses.`,
    fix: "It sets Claude Code's `promptCacheTtl` or `subagentPromptCacheTtl` to `1h`. The other two remedies are steps for you.",
    rejectIf: 'your breaks come unplanned, or you change model on purpose',
  },
  diagnose(context) {
    // A setting works without the user's attention, so it comes before a habit.
    const setting = longerLifetime(context);
    if (isClear(setting)) return setting;
    const habits = [compactBeforeBreaks(context), keepModel(context)].filter(isClear);
    return habits.sort((a, b) => b.replayed.share - a.replayed.share)[0];
  },
});
