// A scripted supervisor, and a task that needs it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { until } from './watch.ts';

export const EVENT_ID = /w[0-9a-f]{12}-\d+/g;
export const WAKE = /Tandem: event w[0-9a-f]{12}-\d+/g;
/** Codex needs two follow-ups to get there. */
export const THREE_TURNS = [
  { text: 'secret: a start' },
  { text: 'secret: nearly' },
  { shell: 'touch done' },
  { text: 'finished' },
];
export const WRITING = ['--sandbox=workspace-write', '--check=test -f done'];

const blocksOf = ({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);
export const lastCall = ({ messages }) => messages.flatMap(blocksOf).findLast(({ type }) => type === 'tool_use');
/** What has come in since the model last spoke. */
export const newsIn = ({ messages }) =>
  JSON.stringify(messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1));

/** What a supervisor does after an action of the follow-up tool, given that action's result. */
export function followUp({ action, id }, result) {
  if (action === 'reply') return { action: 'ack', id, decision: 'rearm' };
  if (action !== 'handle') return undefined;
  if (result.includes('finished')) return { action: 'ack', id, decision: 'complete' };
  return { action: 'reply', id, requestId: id, text: 'Not yet; go on.' };
}

export async function expectCompleted(world, watchId) {
  await until(() => world.stored(watchId).state !== 'active');
  expect(world.stored(watchId)).toMatchObject({
    state: 'complete',
    events: ['rearm', 'rearm', 'complete'].map((decision) => ({ state: 'acknowledged', decision, wakes: 1 })),
  });
  expect(existsSync(join(world.project, 'done'))).toBe(true);
  expect(world.everythingStored()).not.toMatch(/secret|Not yet/);
}

/** Keeps a turn running until the project has a file named `go`. */
export const HELD_COMMAND = { shell: 'until test -f go; do sleep 0.1; done', args: { yield_time_ms: 30_000 } };
