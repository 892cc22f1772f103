import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { companionWorld, limitHeaders } from '../support/companion.ts';
import { Rollout } from '../support/history.ts';
import { holdImports } from '../support/hosts.ts';
import { install } from '../support/install.ts';
import { put } from '../support/scratch.ts';
import { openProgram } from '../support/terminal.ts';
import { lacks } from '../support/world.ts';

test.skipIf(lacks('tmux'))("the real Claude Code shows the installed line after the user's own", async () => {
  const headers = limitHeaders({ status: 'allowed', '5h-utilization': 0.96 });
  const { world, logIn } = await companionWorld([
    { text: 'Hello there.', usage: { cache_read_input_tokens: 150_000 }, headers, times: 'always' },
  ]);
  logIn();
  const primary = { window_minutes: 10_080, used_percent: 12, resets_in_seconds: 3600 };
  new Rollout({ at: Date.now() - 60_000 }).turn(10, 1, { limits: { primary } }).save(world);
  put(world.claudePath('settings.json'), { statusLine: { type: 'command', command: 'echo mine' } });
  await install(world, '--figures-only');
  rmSync(holdImports(world));

  const terminal = await openProgram(world, join(world.bin, 'claude'), 'hi');
  await terminal.waitFor('Claude 5-hour 96%, runs out in');
  expect(await terminal.screen()).toMatch(
    /mine · session \$\d.*today \$\d.*context \d+%.*Codex weekly 12%.*each request ~3× a fresh session's/s,
  );
  await expect.poll(async () => /today \$[\d.]+ /.test(await terminal.screen()), { timeout: 90_000 }).toBe(true);
  // Claude Code writes to its home as it exits, which must be over before the home is removed.
  await terminal.press('/exit');
  await terminal.waitFor('/exit');
  await terminal.press('Enter');
  await terminal.waitFor('exit 0');
});
