import { addCodex } from './hosts.ts';
import { folderIn } from './repository.ts';
import { createWorld } from './world.ts';

export const PLAN = {
  files: [{ path: 'a.txt', change: 'Say two', reason: 'It is wrong' }],
  risks: ['None known'],
  tests: ['Read it'],
};
export const finding = (explanation, priority = 'P2', line = 1) => ({ priority, file: 'a.txt', line, explanation });

// Steps for the mock model.
export const planned = (plan = PLAN, question = null) => ({ text: JSON.stringify({ ...plan, question }) });
export const reviewed = (...findings) => ({ text: JSON.stringify({ findings, question: null }) });

export const lastPrompt = ({ body }) => body.input.findLast(({ role }) => role === 'user').content[0].text;

/** A repository, and the real Codex with a scripted model. */
export async function reviewedProject(script, options = {}) {
  const world = createWorld();
  const folder = folderIn(world);
  await folder.commit({ 'a.txt': 'one\n' });
  return { world, ...folder, codex: await addCodex(world, { script, ...options }) };
}
