import type { CodexModel } from '../agents/codex/queries.ts';
import { valueAt, withValue } from '../config/keys.ts';
import { SETTINGS } from '../config/list.ts';
import { type Settings, settingsSchema } from '../config/settings.ts';
import type { StoredSettings } from '../config/store.ts';
import { baseSchema } from '../config/table.ts';
import { UserError } from '../system/errors.ts';
import { validate } from '../system/validate.ts';
import { effortsFor, type Question, ROLES } from './questions.ts';

/** New values by the setting's key. An entry that is undefined removes the setting. */
export type Answers = Record<string, unknown>;

/** The answer that leaves a setting out. */
export const UNSET = 'default';

const EFFORT_BY_PLAN: Record<string, string> = {
  free: 'low',
  plus: 'medium',
  team: 'medium',
  pro: 'high',
  max: 'high',
  enterprise: 'high',
};
const PLAN_SETS = {
  'subscription.codex': 'model.codex.primary.reasoning',
  'subscription.claude': 'model.reviewer.primary.reasoning',
};

export function withAnswers(stored: StoredSettings, answers: Answers): StoredSettings {
  return Object.entries(answers).reduce((settings, [key, value]) => withValue(settings, key, value), stored);
}

export function settingsWith(stored: StoredSettings, answers: Answers): Settings {
  return validate(
    settingsSchema,
    withAnswers(stored, answers),
    'The set-up',
    'Nothing was changed; give a value that fits.',
  );
}

/** When the answers name a new subscription plan and no effort is set, adds the effort that suits that plan. */
export function withPlanDefaults(stored: StoredSettings, answers: Answers): Answers {
  const defaults = Object.entries(PLAN_SETS)
    .filter(([plan, effort]) => answers[plan] && answers[plan] !== valueAt(stored, plan) && !valueAt(stored, effort))
    .map(([plan, effort]) => [effort, EFFORT_BY_PLAN[String(answers[plan])]]);
  return { ...Object.fromEntries(defaults), ...answers };
}

/** The setting's value for what was typed or picked. */
export function toValue({ key }: Question, answer: string | string[]): unknown {
  if (answer === UNSET) return undefined;
  return baseSchema(SETTINGS[key].schema)._zod.def.type === 'boolean' ? answer === 'on' : answer;
}

export function currentAnswer({ key }: Question, settings: Settings): string | string[] {
  const value = valueAt(settings, key) as string | string[] | boolean | undefined;
  if (typeof value === 'boolean') return value ? 'on' : 'off';
  return value ?? UNSET;
}

/** Refuses a model or effort that these answers name and Codex does not offer. */
export function checkAgainstCatalog(answers: Answers, settings: Settings, catalog: CodexModel[]): void {
  for (const role of ROLES) {
    const key = `model.codex.${role}`;
    const { id, reasoning } = settings.model.codex[role];
    const ids = catalog.map((model) => model.id);
    if (id && answers[`${key}.id`] && !ids.includes(id)) {
      throw new UserError(
        `Codex does not list the model "${id}".`,
        `Choose from ${ids.join(', ')}. For another provider's model, run "tandem config set ${key}.id ${id}".`,
      );
    }
    const efforts = effortsFor(role, settings, catalog);
    const isNamed = answers[`${key}.id`] || answers[`${key}.reasoning`];
    if (isNamed && reasoning && efforts && !efforts.includes(reasoning)) {
      throw new UserError(
        `Codex's ${role} model does not take the effort "${reasoning}".`,
        `Give --codex-reasoning-${role} one of ${efforts.join(', ')}.`,
      );
    }
  }
}
