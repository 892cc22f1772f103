import { PREMIUM_TIERS } from '../log/request.ts';
import { count, grouped } from '../system/text.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';
import { KEYS } from './replay/settings.ts';
import { agentChange, replayRule } from './shared/replayed.ts';

const STANDARD = { codex: 'default', claude: false };

const SELECT_STILL_USED = `
  SELECT max(ts) FILTER (serviceTier IN ('${PREMIUM_TIERS.join("', '")}')) >= max(ts) - INTERVAL 7 DAY AS isStillUsed
  FROM requests WHERE agent = $agent`;

export default replayRule({
  id: 'priority-tier',
  title: 'Requests run on a premium tier',
  manual: {
    fires: 'Your settings choose the `priority` or `fast` tier, or a request of the last week ran on it.',
    fix: "It sets Codex's `service_tier` to `default`, since some models are on the premium tier when it is unset. For Claude Code it sets `fastMode` to `false`.",
    rejectIf: 'your waiting time is worth more than the premium',
  },
  async diagnose(context) {
    const { agent, recording, saving, sql, present } = context;
    if (present.isPremiumTier === false || !recording.models.some(({ isPremiumTier }) => isPremiumTier))
      return undefined;
    if (!present.isPremiumTier) {
      const [use] = await sql<{ isStillUsed: boolean }>(SELECT_STILL_USED, { agent });
      if (!use?.isStillUsed) return undefined;
    }
    const { columns, models } = recording;
    const premium = columns.model.filter((model) => models[model]?.isPremiumTier);
    return {
      title: `Run ${AGENT_LABELS[agent]} at standard speed`,
      evidence: `${grouped(premium.length)} of ${count(columns.time.length, 'request')} ran on the premium tier, which gives the same answers sooner.`,
      replayed: saving({ isPremiumTier: false }),
      assumes: 'The work stays the same, at the standard price.',
      downside: 'Answers come more slowly.',
      fix:
        agent === 'codex' || present.isPremiumTier
          ? { changes: [agentChange(context, agent, KEYS[agent].isPremiumTier, STANDARD[agent])] }
          : { changes: [], step: 'Switch fast mode off with /fast, or in the app or project that chooses it.' },
    };
  },
});
