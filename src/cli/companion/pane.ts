import { UserError } from '../../system/errors.ts';
import { terminationSignal } from '../../system/process.ts';
import {
  closePane,
  type OpenPane,
  openPane,
  type PaneOptions,
  readScreen,
  sendRaw,
  startPaneTask,
} from '../../workflows/companion/pane/control.ts';
import { hostPane } from '../../workflows/companion/pane/host.ts';
import { attach } from '../../workflows/companion/pane/tmux.ts';
import { placeOf } from '../../workflows/companion/store.ts';
import { printAs } from '../output.ts';
import { printResult, readPrompt } from '../turn.ts';
import { finish, type Options } from './headless.ts';

function describePane({ state, sandbox, attachCommand, screen }: OpenPane): string {
  const standing = screen
    ? `${screen}\n\nClaude Code waits for you at this dialog.`
    : `The pane is ${state}, ${sandbox}.`;
  return `${standing}\nSee it with "tandem companion pane attach", or: ${attachCommand}`;
}

export async function open({ cwd, format, ...options }: Options & PaneOptions): Promise<void> {
  printAs(format, await openPane(await placeOf(cwd), options), describePane);
}

export async function openAndAttach({ cwd, format, ...options }: Options & PaneOptions): Promise<void> {
  if (!process.stdin.isTTY) throw new UserError('There is no terminal to attach.', 'Use "tandem companion pane open".');
  const place = await placeOf(cwd);
  await openPane(place, options, { isAttended: true });
  await attach(place.workspace);
}

interface SendOptions extends Options {
  skill?: string;
  timeout?: number;
  background?: boolean;
}

export async function send(words: string[], { cwd, format, skill, timeout, background }: SendOptions): Promise<void> {
  const starting = startPaneTask(await placeOf(cwd), { prompt: await readPrompt(words), skill, timeoutMs: timeout });
  if (background) printResult(await starting, format);
  else await finish(starting, format);
}

export async function type(text: string, { cwd, enter }: Options & { enter?: boolean }): Promise<void> {
  await sendRaw(await placeOf(cwd), text, enter ? ['Enter'] : []);
}

export async function press(keys: string[], { cwd }: Options): Promise<void> {
  await sendRaw(await placeOf(cwd), '', keys);
}

export async function screen({ cwd, format, scrollback }: Options & { scrollback: number }): Promise<void> {
  printAs(format, { screen: await readScreen(await placeOf(cwd), scrollback) }, ({ screen }) => screen);
}

export async function close({ cwd, format }: Options): Promise<void> {
  const closed = await closePane(await placeOf(cwd));
  printAs(format, { closed }, () => (closed ? 'Closed.' : 'No pane was live.'));
}

export async function host(orders: string): Promise<void> {
  const { place, request } = JSON.parse(orders);
  await hostPane(place, request, terminationSignal());
}
