import { count } from '../system/text.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';
import { type AgentContext, type AgentDiagnosis, agentChange, isWorthwhile, replayRule } from './shared/replayed.ts';

/** Fewer than this are an accident, and no habit. */
const MIN_MISSES = 3;
const LIFETIME = ['promptCacheTtl'];

function longerLifetime(context: AgentContext): AgentDiagnosis | undefined {
  if (context.agent !== 'claude' || context.agentSetting('claude', LIFETIME) === '1h') return undefined;
  const replayed = context.saving({ cachesForAnHour: true });
  return {
    title: "Keep Claude Code's cache for an hour",
    evidence: `On ${count(replayed.changed, 'occasion')} a pause of 5 to 60 minutes let the cache expire, and the whole context was written again.`,
    replayed,
    assumes: 'Every cache write pays the dearer one-hour price.',
    downside: 'A session with no pauses costs more.',
    fix: { changes: [agentChange(context, 'claude', LIFETIME, '1h')] },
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

function keepModel({ agent, saving }: AgentContext): AgentDiagnosis {
  const replayed = saving({ keepsModel: true });
  return {
    title: `Keep to one model in a ${AGENT_LABELS[agent]} session`,
    evidence: `On ${count(replayed.changed, 'occasion')} a change of model lost the cache, and the whole context was paid for again.`,
    replayed,
    assumes: 'Those requests find the cache warm, and keep their own prices.',
    downside: 'Staying on the dearer model can cost more than the switch did.',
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
    fix: "Applying it sets Claude Code's `promptCacheTtl` to `1h`. The other two remedies are steps for you.",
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
