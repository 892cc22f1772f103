// What the rules that replay requests have in common.
import type { Change } from '../../config/change.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import type { Replayed, Replayer } from '../replay/replayer.ts';
import { type Diagnosis, MIN_SHARE, type Rule, type RuleContext } from '../rule.ts';

/** A milder setting is preferred while it gets this much of the best one's saving. */
const MOST = 0.75;

export interface AgentContext extends RuleContext, Replayer {
  agent: AgentName;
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
        const diagnosis = await diagnose({ ...context, ...replayer, agent });
        const sample = { size: diagnosis?.replayed.threads.length ?? 0, unit: 'thread' } as const;
        if (diagnosis) found.push({ ...diagnosis, subject: agent, sample });
      }
      return found;
    },
  };
}

export const isWorthwhile = ({ share }: Replayed): boolean => share >= MIN_SHARE;

/** Of values that are listed from the mildest on, the first that gets most of what any of them saves. */
export function mildestOf(
  values: number[],
  replay: (value: number) => Replayed,
): { value: number; replayed: Replayed } | undefined {
  const tried = values.map((value) => ({ value, replayed: replay(value) }));
  const best = Math.max(...tried.map(({ replayed }) => replayed.share));
  return tried.find(({ replayed }) => isWorthwhile(replayed) && replayed.share >= best * MOST);
}

type SettingReader = Pick<RuleContext, 'agentSetting'>;

export function agentChange({ agentSetting }: SettingReader, agent: AgentName, path: string[], to: unknown): Change {
  return { kind: 'agent', agent, path, from: agentSetting(agent, path) ?? null, to };
}

/** The number that the user has set, if any. Variables under Claude Code's `env` hold theirs as text. */
export function agentNumber({ agentSetting }: SettingReader, agent: AgentName, path: string[]): number | undefined {
  const value = Number(agentSetting(agent, path) ?? Number.NaN);
  return value > 0 ? value : undefined;
}

/** Adds a sentence to Codex's standing instructions. Undefined if they have it already. */
export function instruction({ agentSetting }: SettingReader, sentence: string): Change | undefined {
  const isThere = String(agentSetting('codex', ['developer_instructions'])).includes(sentence);
  return isThere ? undefined : { kind: 'instruction', agent: 'codex', from: null, to: sentence };
}
