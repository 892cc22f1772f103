// Sessions with a user at the keyboard, for the settings that an agent's headless mode ignores.
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { expect } from 'vitest';
import { put } from '../scratch.ts';
import { locate } from '../world.ts';

const PATIENCE = { timeout: 60_000, interval: 200 };

/** Claude Code's own screen, in a tmux server of the test's own. The user leaves once the work is done. */
export async function inTerminal(world, args, { input, env, cwd }) {
  put(join(world.home, '.claude.json'), {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: ['dummy'] },
    projects: { [cwd]: { hasTrustDialogAccepted: true } },
  });
  const tmux = (...words) => world.run(locate('tmux'), ['-S', join(world.root, 'tmux'), ...words], { env, cwd });
  world.cleanups.push(() => tmux('kill-server'));
  await tmux('new-session', '-d', '-x', '150', '-y', '50', join(world.bin, 'claude'), ...args, input);
  await expect.poll(async () => (await tmux('capture-pane', '-p')).stdout, PATIENCE).toContain('Done.');
  await tmux('send-keys', '/exit', 'Enter');
  // An Enter that comes with the text can be taken for a part of a paste.
  await expect.poll(async () => (await tmux('send-keys', 'Enter')).failed, PATIENCE).toBe(true);
}

/** Codex as an editor runs it, with a user who approves whatever it asks. */
export async function inEditor(mock, { input: text, ...options }) {
  const input = new PassThrough();
  const send = (message) => input.write(`${JSON.stringify(message)}\n`);
  const server = mock.run(['app-server'], { ...options, input });
  send({ id: 'hello', method: 'initialize', params: { clientInfo: { name: 'editor', version: '1' } } });
  for await (const line of server) {
    const { id, method, result, error } = JSON.parse(line);
    if (error) throw new Error(error.message);
    if (method === 'turn/completed') input.end();
    else if (method?.endsWith('/requestApproval')) send({ id, result: { decision: 'accept' } });
    else if (id === 'hello') send({ id: 'thread', method: 'thread/start', params: { cwd: options.cwd } });
    else if (id === 'thread') {
      const params = { threadId: result.thread.id, input: [{ type: 'text', text }] };
      send({ id: 'turn', method: 'turn/start', params });
    }
  }
}
