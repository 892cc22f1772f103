import { type Advice, advise } from '../analyze/advise.ts';
import type { Candidate } from '../analyze/candidate.ts';
import type { Window } from '../analyze/window.ts';
import { isAgentChange } from '../config/change.ts';
import { settingsSchema } from '../config/settings.ts';
import type { Config } from '../config/store.ts';
import { RULES } from '../rules/index.ts';
import type { Need } from '../rules/rule.ts';
import { shellQuote } from '../system/text.ts';

/** Rules that need these cannot run on a team's exports, because each belongs to one person. */
const PERSONAL: Need[] = ['threads', 'quota', 'logging'];

/** Gives `config set` as the command, because `suggest --apply` only knows advice from the user's own log. */
function forEveryone(candidate: Candidate): Candidate {
  const settings = candidate.changes.filter((change) => change.kind === 'setting');
  const commands = settings.map(({ key, to }) => `tandem config set ${shellQuote(key)} ${shellQuote(String(to))}`);
  const changes = [...settings, ...candidate.changes.filter(isAgentChange)];
  return { ...candidate, changes, command: commands.join(' && ') };
}

/** The reader's own settings and decisions say nothing of the team's, so the rules start from the defaults. */
export async function adviseTeam(window: Window, withDetail?: boolean): Promise<Advice> {
  const config: Config = { settings: settingsSchema.parse({}), stored: {}, usageModeSetAt: undefined, loggingOff: [] };
  const rules = RULES.filter(({ needs }) => !needs.some((need) => PERSONAL.includes(need)));
  const advice = await advise(window, {
    config,
    routines: [],
    codexHasThread: () => false,
    agentSetting: () => null,
    rules,
    withDetail,
  });
  const personal = RULES.filter((rule) => !rules.includes(rule));
  const reason = "it needs one person's own threads, quota or settings";
  return {
    ...advice,
    candidates: advice.candidates.map(forEveryone),
    rules: [...advice.rules, ...personal.map(({ id }) => ({ id, state: 'skipped' as const, reason }))],
  };
}
