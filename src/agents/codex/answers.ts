import type { Activity } from '../agent.ts';
import { OpenResponse } from '../answers.ts';
import { type Interest, OUTPUTS, PROMPTS, SNAPSHOT } from './rollout/lines.ts';

/** Codex counts the tokens at the end of each response. */
const AFTER_ANSWER = [SNAPSHOT, 'event_msg/task_complete', ...PROMPTS];

const closesResponse = (kind: string): boolean =>
  AFTER_ANSWER.includes(kind) || OUTPUTS.includes(kind) || /^response_item\/\w+_call$/.test(kind);

/** Parses these kinds of record, and skims those that the labeller needs besides. */
export const parsingWithLabels =
  (...kinds: string[]) =>
  (kind: string): Interest =>
    kinds.includes(kind) ? 'parse' : closesResponse(kind) ? 'skim' : undefined;

/** Give it a rollout's records in order, each with its activity, and it labels the messages. */
export function messageLabeller(): (kind: string, activity?: Activity) => void {
  const response = new OpenResponse();
  return (kind, activity) => {
    if (closesResponse(kind)) response.closeAs(AFTER_ANSWER.includes(kind) ? 'answer' : 'commentary');
    response.add(activity);
  };
}
