import { type Advice, advise, type RuleResult } from '../analyze/advise.ts';
import { baselineOf } from '../analyze/baseline.ts';
import type { Candidate } from '../analyze/candidate.ts';
import { exportedSettings } from '../analyze/tables/export-settings.ts';
import type { Window } from '../analyze/window.ts';
import { isAgentChange } from '../config/change.ts';
import { settingsSchema } from '../config/settings.ts';
import type { Config } from '../config/store.ts';
import { RULES } from '../rules/index.ts';
import type { Need } from '../rules/rule.ts';
import { shellQuote } from '../system/text.ts';
import { type Member, type SharedSettings, sharedSettings } from './shared-settings.ts';

export interface TeamAdvice extends Advice {
  /** Only in a report on several people. */
  sharedSettings?: SharedSettings[];
}

/** Rules that need these cannot run on a team's exports, because each belongs to one person. */
const PERSONAL: Need[] = ['threads', 'quota', 'logging'];

/** Gives `config set` as the command, because `suggest --apply` only knows advice from the user's own log. */
function forEveryone(candidate: Candidate): Candidate {
  const settings = candidate.changes.filter((change) => change.kind === 'setting');
  const commands = settings.map(({ key, to }) => `tandem config set ${shellQuote(key)} ${shellQuote(String(to))}`);
  const changes = [...settings, ...candidate.changes.filter(isAgentChange)];
  return { ...candidate, changes, command: commands.join(' && ') };
}

/** A rule that fired for anyone has fired, unless it also failed. */
const STATES: RuleResult['state'][] = ['failed', 'fired', 'quiet', 'skipped'];

/** Advice on delegations is for everyone. Requests are replayed for each person alone, from that person's settings. */
export async function adviseTeam(window: Window, withDetail?: boolean): Promise<TeamAdvice> {
  // The reader's own settings and decisions say nothing of the team's, so the rules start from the defaults.
  const config: Config = { settings: settingsSchema.parse({}), stored: {}, usageModeSetAt: undefined, loggingOff: [] };
  const inputs = { config, routines: [], codexHasThread: () => false, agentSetting: () => null, withDetail };
  const usable = RULES.filter(({ needs }) => !needs.some((need) => PERSONAL.includes(need)));
  const replaying = usable.filter(({ needs }) => needs.includes('requests'));
  const people = await window.sql<{ person: string }>(
    'SELECT person FROM uses GROUP BY person ORDER BY sum(costUsd) DESC, person',
  );
  const isTeam = people.length > 1;

  const parts: Advice[] = [];
  const members: Member[] = [];
  for (const { person } of people) {
    const own = window.with({ person });
    const agentSetting = await exportedSettings(window.sql, person);
    const baseline = await baselineOf(own, agentSetting);
    const advice = await advise(
      isTeam ? own : window,
      { ...inputs, agentSetting, rules: isTeam ? replaying : usable },
      baseline,
    );
    const named = <Part>(part: Part): Part => (isTeam ? { ...part, person } : part);
    parts.push({ ...advice, candidates: advice.candidates.map(named), totalSavings: advice.totalSavings.map(named) });
    members.push({ person, agentSetting, candidates: advice.candidates, replayers: await baseline.replayers() });
  }
  const rules = usable.filter((rule) => !(isTeam && replaying.includes(rule)));
  const whole = (people.length === 1 && parts.pop()) || (await advise(window, { ...inputs, rules }));
  const all = [whole, ...parts];
  const results = all.flatMap((part) => part.rules).sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));
  const reason = "it needs one person's own threads, quota or settings";
  return {
    ...whole,
    candidates: all
      .flatMap((part) => part.candidates)
      .map((found, index) => ({ ...forEveryone(found), number: index + 1 })),
    totalSavings: all.flatMap((part) => part.totalSavings),
    rules: RULES.map(({ id }) => results.find((result) => result.id === id) ?? { id, state: 'skipped', reason }),
    sharedSettings: isTeam ? sharedSettings(members) : undefined,
  };
}
