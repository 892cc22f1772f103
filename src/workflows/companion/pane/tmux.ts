// Each pane has a tmux server of its own, which starts with its opener's environment and none of the user's config.

import { dirname } from 'node:path';
import { execa } from 'execa';
import { UserError } from '../../../system/errors.ts';
import { printable, shellQuote } from '../../../system/text.ts';
import { SECOND_MS } from '../../../system/time.ts';
import { makePrivateFolder } from '../../../system/write.ts';
import { panePath } from './state.ts';

const SIZE = ['-x', '160', '-y', '50'];
/** With this variable set, tmux refuses to nest. */
const OUTSIDE_TMUX = { TMUX: undefined };
const serverOf = (workspace: string): string[] => ['-u', '-S', panePath(workspace)];

async function tmux(workspace: string, args: string[], { input = '', cwd = '/' } = {}): Promise<string> {
  const options = { input, cwd, reject: false, timeout: 10 * SECOND_MS, env: OUTSIDE_TMUX };
  const { failed, code, stdout, stderr } = await execa('tmux', [...serverOf(workspace), ...args], options);
  if (code === 'ENOENT') throw new UserError('The visible mode needs tmux.', 'Install it, or work headless.');
  if (failed && stderr.includes('name too long')) {
    throw new UserError(
      `${panePath(workspace)} is too long for a socket.`,
      'Use a shorter TANDEM_HOME, or work headless.',
    );
  }
  if (failed) throw new UserError(`tmux failed: ${stderr}.`, 'Open the pane again, with "replace" if it is stuck.');
  return stdout;
}

/** tmux takes an argument that ends in a semicolon for the end of a command. */
const literal = (word: string): string => word.replace(/;$/, '\\;');

/** The window outlives its command, so that the screen shows why that ended. */
export async function startServer(workspace: string, command: string[], cwd: string): Promise<void> {
  makePrivateFolder(dirname(panePath(workspace)));
  const session = ['new-session', '-d', '-s', 'claude', ...SIZE, '--', ...command.map(literal)];
  await tmux(workspace, ['-f', '/dev/null', ...session, ';', 'set-option', 'remain-on-exit', 'on'], { cwd });
}

export const hasExited = (workspace: string): Promise<boolean> =>
  tmux(workspace, ['display-message', '-p', '#{pane_dead}']).then((answer) => answer === '1');

/** Succeeds when there is no server, too. */
export async function stopServer(workspace: string): Promise<void> {
  await tmux(workspace, ['kill-server']).catch(() => {});
}

export async function pressKeys(workspace: string, keys: string[]): Promise<void> {
  await tmux(workspace, ['send-keys', '--', ...keys.map(literal)]);
}

/** The text goes from standard input into tmux's memory, and so is in no file and on no command line. */
async function sendBuffer(workspace: string, input: string, flags: string[]): Promise<void> {
  if (input) await tmux(workspace, ['load-buffer', '-', ';', 'paste-buffer', '-d', ...flags], { input });
}

export const typeText = (workspace: string, text: string): Promise<void> => sendBuffer(workspace, text, []);

/** As one paste, whose line breaks submit nothing. An escape sequence in it could end the paste early. */
export const pasteText = (workspace: string, text: string): Promise<void> =>
  sendBuffer(workspace, printable(text), ['-p', '-r']);

export async function captureScreen(workspace: string, scrollback = 0): Promise<string> {
  const screen = await tmux(workspace, ['capture-pane', '-p', '-J', '-S', String(-scrollback)]);
  return screen
    .replace(/ +$/gm, '')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}

export const attachCommand = (workspace: string): string =>
  ['tmux', ...serverOf(workspace), 'attach'].map(shellQuote).join(' ');

/** Takes over this terminal until the user detaches. */
export async function attach(workspace: string): Promise<void> {
  await execa('tmux', [...serverOf(workspace), 'attach'], { stdio: 'inherit', reject: false, env: OUTSIDE_TMUX });
}
