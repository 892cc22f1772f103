// What the rules that replay requests have in common.
import type { Change } from '../../config/change.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import type { Replayed, Replayer } from '../replay/replayer.ts';
import type { Setting } from '../replay/settings.ts';
import { type Diagnosis, MIN_SHARE, type Rule, type RuleContext } from '../rule.ts';

/** A milder setting is preferred while it gets this much of the best one's saving. */
const MOST = 0.75;
/** One of several settings in a piece of advice must save this much by itself. */
export const MIN_PART_SHARE = 0.01;

export interface AgentContext extends RuleContext, Replayer {
  agent: AgentName;
  /** Reads this agent's own settings. */
  setting: Setting;
}

export type AgentDiagnosis = Omit<Diagnosis, 'subject' | 'sample'> &
  Required<Pick<Diagnosis, 'replayed' | 'assumes' | 'downside'>>;

interface ReplayRule extends Pick<Rule, 'id' | 'title' | 'manual'> {
  diagnose: (context: AgentContext) => AgentDiagnosis | undefined | Promise<AgentDiagnosis | undefined>;
}

/** A rule that looks at each agent's requests on their own, delegated or direct. */
export function replayRule({ diagnose, ...about }: ReplayRule): Rule {
  return {
    ...about,
    severity: 'medium',
    needs: ['requests'],
    measure: 'sessionCost',
    async find(context: RuleContext) {
      const found: Diagnosis[] = [];
      for (const replayer of await context.replayers()) {
        const { agent } = replayer.recording;
        const diagnosis = await diagnose({
          ...context,
          ...replayer,
          agent,
          setting: (path) => context.agentSetting(agent, path),
        });
        const sample = { size: diagnosis?.replayed.threads.length ?? 0, unit: 'thread' } as const;
        if (diagnosis && !diagnosis.replayed.harmed) found.push({ ...diagnosis, subject: agent, sample });
      }
      return found;
    },
  };
}

export const isWorthwhile = ({ share }: Replayed): boolean => share >= MIN_SHARE;

export interface Tried<Value> {
  value: Value;
  replayed: Replayed;
}

/** Of harmless values that are listed from the mildest on, the first that gets most of what any of them saves. */
export function mildestOf<Value>(
  values: Value[],
  replay: (value: Value) => Replayed,
  minShare = MIN_SHARE,
): (Tried<Value> & { among: Tried<Value>[] }) | undefined {
  const tried = values.map((value) => ({ value, replayed: replay(value) })).filter(({ replayed }) => !replayed.harmed);
  const best = Math.max(...tried.map(({ replayed }) => replayed.share));
  const chosen = tried.find(({ replayed }) => replayed.share >= Math.max(minShare, best * MOST));
  return chosen && { ...chosen, among: tried.filter(({ replayed }) => replayed.share >= MIN_PART_SHARE) };
}

type SettingReader = Pick<RuleContext, 'agentSetting'>;

export function agentChange(
  { agentSetting }: SettingReader,
  agent: AgentName,
  path: string[],
  to: unknown,
): Extract<Change, { kind: 'agent' }> {
  return { kind: 'agent', agent, path, from: agentSetting(agent, path) ?? null, to };
}

/** The number that the user has set, if any. Variables under Claude Code's `env` hold theirs as text. */
export function agentNumber({ agentSetting }: SettingReader, agent: AgentName, path: string[]): number | undefined {
  const value = Number(agentSetting(agent, path) ?? Number.NaN);
  return value > 0 ? value : undefined;
}
