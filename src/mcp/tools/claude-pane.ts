import * as z from 'zod/mini';
import { turnArguments } from '../../runner/request.ts';
import { closePane, openPane, readScreen, sendRaw, startPaneTask } from '../../workflows/companion/pane/control.ts';
import { answerTo, placeFor, refuseSettings, settingArguments } from '../companion-call.ts';
import { waitArguments } from '../job-call.ts';
import type { CallContext, Input, Reply } from '../tool.ts';
import { defineTool, described, required } from '../tool.ts';

const { cwd, timeoutMs } = turnArguments;

const paneInput = {
  action: z.enum(['open', 'send', 'start', 'keys', 'screen', 'close']),
  prompt: z.optional(turnArguments.prompt),
  text: described(z.optional(z.string()), 'Typed as it is, before keys'),
  keys: described(z.optional(z.array(z.string()).check(z.maxLength(100))), 'tmux names, such as Escape'),
  ...settingArguments,
  resume: described(z.optional(z.string()), 'A session id'),
  continue: z.optional(z.boolean()),
  replace: described(z.optional(z.boolean()), 'End a live pane first'),
  timeoutMs,
  waitMs: waitArguments.waitMs,
  cwd,
};

async function paneCall(input: Input<typeof paneInput>, context: CallContext): Promise<Reply> {
  const { action, cwd, prompt, text, keys, timeoutMs, waitMs, ...options } = input;
  const place = await placeFor(cwd, context);
  if (action === 'open') return { data: { ...(await openPane(place, options)) } };
  refuseSettings(options, action);
  if (action === 'close') return { data: { closed: await closePane(place) } };
  if (action === 'keys') await sendRaw(place, text, keys);
  if (action === 'keys' || action === 'screen') return { data: { screen: await readScreen(place) } };
  const task = { prompt: required(prompt, 'prompt', action), timeoutMs };
  return answerTo(await startPaneTask(place, task), context, action === 'start' ? 0 : waitMs);
}

export const paneTool = defineTool({
  name: 'claude_pane',
  description: 'The same session in tmux, for the user to watch. Wait for or cancel its tasks with the claude tool.',
  input: paneInput,
  run: paneCall,
});
