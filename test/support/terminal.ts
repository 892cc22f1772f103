import { join } from 'node:path';
import { expect } from 'vitest';
import { shellQuote } from '../../src/system/text.ts';
import { repoPath } from './scratch.ts';
import { locate } from './world.ts';

export const openTerminal = (world, ...args) => openProgram(world, 'node', repoPath('dist', 'tandem.js'), ...args);

/** Runs a program in an 80-column terminal on a tmux server of the test's own. */
export async function openProgram(world, ...program) {
  const tmux = (...words) => world.run(locate('tmux'), ['-u', '-S', join(world.root, 'tmux'), ...words]);
  const command = program.map(shellQuote).join(' ');
  // The trap keeps the shell, and so the screen, alive after a Ctrl-C.
  const script = `trap : INT; ${command}; echo "exit $?"; read line`;
  await tmux('new-session', '-d', '-x', '80', '-y', '100', 'sh', '-c', script);
  world.cleanups.push(() => tmux('kill-server'));
  const screen = async () => (await tmux('capture-pane', '-p', '-S', '-200')).stdout;
  const waitFor = (text) => expect.poll(screen, { timeout: 60_000, interval: 100 }).toContain(text);
  /** Waits until the question is the open one, then presses the keys and Enter. */
  async function answer(question, ...keys) {
    await waitFor(`◆  ${question}`);
    const before = await screen();
    await tmux('send-keys', ...keys, 'Enter');
    return before;
  }
  return { screen, waitFor, answer, press: (key) => tmux('send-keys', key) };
}
