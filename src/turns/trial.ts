import { type Choices, choicesSchema } from '../config/choices.ts';
import { withValue } from '../config/keys.ts';
import type { Config } from '../config/store.ts';
import type { Change } from '../decisions/change.ts';
import { assignArm, runningTrial } from '../decisions/trial.ts';
import type { Thread } from '../threads/thread.ts';
import type { TurnRequest } from './request.ts';

export interface TrialChoices {
  choices: Choices;
  trial?: Thread['trial'];
}

/** The argument that outranks a setting, by the last part of the setting's key. */
const OUTRANKED_BY: Record<string, keyof TurnRequest> = {
  effort: 'effort',
  reasoning: 'effort',
  model: 'model',
  id: 'model',
  timeoutMs: 'timeoutMs',
};

function onArm({ stored }: Config, changes: Change[], arm: 'old' | 'new'): Choices {
  let choices = stored;
  for (const change of changes) {
    if (change.kind === 'setting')
      choices = withValue(choices, change.key, (arm === 'new' ? change.to : change.from) ?? undefined);
  }
  return choicesSchema.parse(choices);
}

/** A new thread joins its skill's trial, unless the caller's own argument decides what the trial would. */
export async function joinTrial(config: Config, request: TurnRequest): Promise<TrialChoices> {
  const isOutranked = runningTrial(request.skill)?.changes.some((change) => {
    const argument = change.kind === 'setting' && OUTRANKED_BY[change.key.split('.').at(-1) ?? ''];
    return argument && request[argument] !== undefined;
  });
  const drawn = isOutranked === false ? await assignArm(request.skill) : undefined;
  if (!drawn) return { choices: config.choices };
  return { choices: onArm(config, drawn.changes, drawn.arm), trial: { id: drawn.trial, arm: drawn.arm } };
}

/** A thread stays on its arm for as long as the trial runs. */
export function stayInTrial(config: Config, thread: Thread | undefined): TrialChoices {
  const running = thread?.trial && runningTrial(thread.originatingSkill ?? undefined);
  if (!thread?.trial || running?.trial !== thread.trial.id) return { choices: config.choices };
  const trial = { ...thread.trial, threadId: thread.trial.threadId ?? thread.threadId };
  return { choices: onArm(config, running.changes, trial.arm), trial };
}
