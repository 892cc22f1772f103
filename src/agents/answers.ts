// Tells a turn's final answers from the commentary between its tool calls.

import type { Activity } from './agent.ts';

/**
 * The messages of a response that is not known to be over. Not every model labels its messages, and then only what
 * follows tells: a response that calls a tool is commentary, and one that calls none is an answer.
 */
export class OpenResponse {
  private messages: Extract<Activity, { type: 'message' }>[] = [];

  add(item: Activity | undefined): void {
    if (item?.type === 'message') this.messages.push(item);
  }

  /** Labels its messages in place. A label that the model gave stays. */
  closeAs(kind: 'answer' | 'commentary'): void {
    for (const message of this.messages.splice(0)) message.isFinal ??= kind === 'answer';
  }
}

/**
 * A turn answers more than once after a correction, a question, a stop hook or a background task. Its last message
 * always counts, since a turn that was cut short has nothing else.
 */
export function answersIn(activity: Activity[]): string[] {
  const messages = activity.filter((item) => item.type === 'message');
  return messages
    .filter(({ isFinal }, index) => isFinal !== false || index === messages.length - 1)
    .flatMap(({ text }) => text || []);
}

export const answerIn = (activity: Activity[]): string => answersIn(activity).join('\n\n');
