import { PREMIUM_TIERS } from '../log/request.ts';
import { count, grouped } from '../system/text.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';
import { agentChange, replayRule } from './shared/replayed.ts';

const SETTINGS = {
  codex: { path: ['service_tier'], isOn: (value: unknown): boolean => PREMIUM_TIERS.includes(String(value)) },
  claude: { path: ['fastMode'], isOn: (value: unknown): boolean => value === true },
};

const SELECT_STILL_USED = `
  SELECT max(ts) FILTER (serviceTier IN ('${PREMIUM_TIERS.join("', '")}')) >= max(ts) - INTERVAL 7 DAY AS isStillUsed
  FROM requests WHERE agent = $agent`;

export default replayRule({
  id: 'priority-tier',
  title: 'Requests run on a premium tier',
  manual: {
    fires: 'Your settings choose the `priority` or `fast` tier, or a request of the last week ran on it.',
    fix: 'Applying it removes `service_tier` or `fastMode`.',
    rejectIf: 'your waiting time is worth more than the premium',
  },
  async diagnose(context) {
    const { agent, recording, saving, sql } = context;
    if (recording.prices.every(({ premium }) => premium === 1)) return undefined;
    const { path, isOn } = SETTINGS[agent];
    const present = context.agentSetting(agent, path);
    if (!isOn(present)) {
      const [use] = await sql<{ isStillUsed: boolean }>(SELECT_STILL_USED, { agent });
      if (present !== null || !use?.isStillUsed) return undefined;
    }
    const replayed = saving({ usesStandardTier: true });
    return {
      title: `Run ${AGENT_LABELS[agent]} at standard speed`,
      evidence: `${grouped(replayed.changed)} of ${count(recording.columns.time.length, 'request')} ran on the premium tier, which gives the same answers sooner.`,
      replayed,
      assumes: 'The premium is the listed one, or twice the standard price where none is listed.',
      downside: 'Answers come more slowly.',
      fix: isOn(present)
        ? { changes: [agentChange(context, agent, path, null)] }
        : {
            changes: [],
            step: 'Your settings file does not choose the tier. Switch it off with /fast, or in the app or profile that does.',
          },
    };
  },
});
