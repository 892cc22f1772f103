import { homedir } from 'node:os';
import { execa } from 'execa';
import * as z from 'zod/mini';
import { withAppServer } from '../../agents/codex/app-server.ts';
import { readConfig } from '../../config/store.ts';
import { oneLine } from '../../system/text.ts';
import { HOLD_EVENT, isHoldHook } from '../desired/codex.ts';
import { fail, type Health, ok, REINSTALL, warn } from './check.ts';

const hookSchema = z.object({ command: z.nullish(z.string()), enabled: z.boolean(), trustStatus: z.string() });
const listSchema = z.object({ data: z.array(z.object({ hooks: z.array(hookSchema) })) });

/** Codex skips a hook that it does not know or trust without a word, so only Codex can say whether this one runs. */
export async function checkHoldHook(): Promise<Health | undefined> {
  if (!readConfig().settings.holdPolls) return undefined;
  const { data } = await withAppServer(homedir(), (server) =>
    server.request('hooks/list', { cwds: [homedir()] }, listSchema),
  );
  const hook = data.flatMap(({ hooks }) => hooks).find(({ command }) => isHoldHook(command ?? ''));
  if (!hook) {
    return warn(
      `Codex does not load the ${HOLD_EVENT} hook, so no poll is held.`,
      'Upgrade Codex, and check that nothing switches its hooks off. The hook does not run on Windows.',
    );
  }
  if (!hook.enabled) return warn('The hook is switched off in Codex.', 'Switch it on under /hooks in Codex.');
  if (hook.trustStatus !== 'trusted') return fail('Codex does not trust the hook.', 'Trust it under /hooks in Codex.');
  // The launcher leaves a payload that it cannot read to Node, so this one goes the whole way.
  const { failed, stderr } = await execa('/bin/sh', ['-c', hook.command ?? ''], { input: '{}', reject: false });
  return failed ? fail(oneLine(stderr), REINSTALL) : ok('Codex trusts it, and it runs');
}
