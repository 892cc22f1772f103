import { expect, test } from 'vitest';
import { addClaude, addCodex, CODEX_VERSIONS } from '../support/hosts.ts';
import { createWorld } from '../support/world.ts';

test.each(CODEX_VERSIONS)('the pinned Codex %s talks to the mock and to nothing else', async (version) => {
  const codex = await addCodex(createWorld(), { version, script: [{ text: 'pong' }] });
  const env = { HTTPS_PROXY: `http://127.0.0.1:${codex.port}` };
  expect((await codex.run(['--version'])).stdout).toContain(version);
  expect((await codex.run(['exec', '--skip-git-repo-check', 'ping'], { env })).stdout).toBe('pong');
  expect(codex.strays).toEqual([]);
});

test('the pinned Claude Code talks to the mock', async () => {
  const claude = await addClaude(createWorld(), [{ text: 'pong' }]);
  expect((await claude.run(['--version'])).stdout).toContain('2.1.358');
  expect((await claude.ask('ping')).stdout).toBe('pong');
});
