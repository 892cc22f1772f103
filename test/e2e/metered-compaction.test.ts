// What the advice on compaction promises and then says was saved, against the bill of the real agents on a mock that
// charges. A few large steps fill the context, since each step takes the agent time.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectProved, predictAndMeasure } from '../support/metered.ts';
import { put, readJsonFile } from '../support/scratch.ts';

const CODEX = { agent: 'codex', model: 'gpt-6-astra' };
const CLAUDE = {
  agent: 'claude',
  model: 'claude-opus-5-5',
  settings: { bashOutputMaxChars: 128_000 },
  steps: [...Array(9).fill(100_000), ...Array(50).fill(1000)],
};
const compactions = ({ requests }) => requests.filter(({ kind }) => kind === 'summary').length;

test('Codex compacts earlier', async () => {
  const steps = [...Array(16).fill(36_000), ...Array(40).fill(2000)];
  const result = await predictAndMeasure('late-compaction:codex', { ...CODEX, steps });
  expect([result.before, result.after].map(compactions)).toEqual([0, 1]);
  expectProved(result, ['model_auto_compact_token_limit']);
});

test('Claude Code compacts earlier', async () => {
  const result = await predictAndMeasure('late-compaction:claude', CLAUDE);
  expect([result.before, result.after].map(compactions)).toEqual([0, 1]);
  expectProved(result, ['autoCompactWindow']);
});

test('Claude Code compacts earlier in one project, when another starts too large for that', async () => {
  const other = (world) => join(world.root, 'other');
  async function earlier(user) {
    mkdirSync(other(user));
    for (let file = 0; file < 20; file++)
      put(join(other(user), '.claude', 'rules', `${file}.md`), 'Keep to the style of the project. '.repeat(1000));
    await user.session({ cwd: other(user), steps: [] });
  }
  const result = await predictAndMeasure('late-compaction:claude', { ...CLAUDE, earlier });
  const { user } = result;
  const local = (project) => join(project, '.claude', 'settings.local.json');
  expect(readJsonFile(local(user.project))).toHaveProperty('autoCompactWindow');
  expect(readJsonFile(user.claudePath('settings.json'))).not.toHaveProperty('autoCompactWindow');
  expect(existsSync(local(other(user)))).toBe(false);
  expectProved(result, ['autoCompactWindow']);
});

test('a limit and a cap together save what is said of both', async () => {
  const steps = [...Array(5).fill(36_000), ...Array(39).fill(11_500), ...Array(30).fill(500)];
  const result = await predictAndMeasure('late-compaction:codex,large-tool-output:codex', { ...CODEX, steps });
  expectProved(result, ['model_auto_compact_token_limit', 'tool_output_token_limit']);
});
