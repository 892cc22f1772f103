import * as z from 'zod/mini';
import { turnArguments } from '../../runner/request.ts';
import { initInstructions } from '../../workflows/companion/init.ts';
import { bindCompanion, openCompanion, resetCompanion } from '../../workflows/companion/session.ts';
import { companionStatus } from '../../workflows/companion/status.ts';
import { placeFor, refuseSettings, settingArguments } from '../companion-call.ts';
import type { CallContext, Input, Reply } from '../tool.ts';
import { defineTool, required } from '../tool.ts';

const { cwd } = turnArguments;

const sessionInput = {
  action: z.enum(['open', 'reset', 'bind', 'init']),
  ...settingArguments,
  sessionId: z.optional(z.string()),
  cwd,
};

async function sessionCall(input: Input<typeof sessionInput>, context: CallContext): Promise<Reply> {
  const { action, cwd, sessionId, ...settings } = input;
  const place = await placeFor(cwd, context);
  if (action !== 'open') refuseSettings(settings, action);
  if (action === 'init') return { data: { ...(await initInstructions(place)) } };
  if (action === 'reset') await resetCompanion(place);
  if (action === 'bind' || (action === 'open' && sessionId))
    await bindCompanion(place, required(sessionId, 'sessionId', action));
  if (action === 'open') await openCompanion(place, settings);
  return { data: { ...(await companionStatus(place)) } };
}

export const sessionTool = defineTool({
  name: 'claude_session',
  description:
    'open sets the rights and model of later tasks. reset forgets the session. bind adopts sessionId. ' +
    'init creates AGENTS.md and CLAUDE.md.',
  input: sessionInput,
  run: sessionCall,
});
