import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resolveSettings } from '../../src/workflows/collab/settings.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

function setUp() {
  const world = createWorld();
  return {
    world,
    userFile: (yaml) => put(world.claudePath('codex-collab.local.md'), `---\n${yaml}\n---\n`),
    projectFile: (text) => put(join(world.project, '.claude', 'codex-collab.local.md'), text),
    resolve: (call = {}) => resolveSettings(world.project, call),
  };
}

test('each layer wins over the one before', () => {
  const { world, userFile, projectFile, resolve } = setUp();
  const cap = (call?) => resolve(call).settings.maxReviewRounds;
  expect(resolve().settings).toMatchObject({ maxPlanRounds: 3, maxReviewRounds: 5, maxClaudeReviewRounds: 3 });
  userFile('model: mine\nreview.max_iterations: 6');
  expect(cap()).toBe(6);
  world.configure({ collab: { maxReviewRounds: 7 } });
  expect(cap()).toBe(7);
  projectFile('---\nreview:\n  max_iterations: 8\n---');
  expect([cap(), cap({ maxReviewRounds: 9 }), resolve().settings.model]).toEqual([8, 9, 'mine']);
});

test('reads a file as people save it', () => {
  const { projectFile, resolve } = setUp();
  const text = `\ufeff---
workflow: claude-leads # for now
model:
language: ja
exchange: { enabled: no, user_confirm: always, history_mode: full }
claude_leads:
  consult_codex: false
  safety_checkpoint: wip-commit
  review:
    max_iterations: 2
---
# Notes
---
`;
  projectFile(text.replaceAll('\n', '\r\n'));
  const settings = {
    workflow: 'claude-leads',
    maxPlanRounds: 1,
    askOnQuestions: 'always',
    consult: false,
    checkpoint: true,
    maxClaudeReviewRounds: 2,
  };
  expect(resolve()).toMatchObject({ settings, notices: [] });
});

test("a project's file can narrow the sandbox, and neither widen it nor drop the checkpoint", () => {
  const { userFile, projectFile, resolve } = setUp();
  projectFile(
    '---\nsandbox: workspace-write\nclaude_leads:\n  sandbox: danger-full-access\n  safety_checkpoint: none\n---',
  );
  const { settings, notices } = resolve();
  expect(settings).toMatchObject({ planSandbox: 'read-only', implementSandbox: 'workspace-write', checkpoint: true });
  expect(notices).toHaveLength(3);
  userFile('sandbox: workspace-write');
  projectFile('---\nclaude_leads.sandbox: read-only\n---');
  expect(resolve().settings).toMatchObject({ planSandbox: 'workspace-write', implementSandbox: 'read-only' });
});

test.each([
  ['---\nmodel: a\n', 'has no closing'],
  ['---\nmodel: [a\n---', 'is not valid YAML'],
  ['---\nmodel:a\n---', 'is no list'],
  ['---\nreview.max_iterations: 500\n---', 'maxReviewRounds'],
  ['---\nsandbox: everything\n---', 'planSandbox'],
])('refuses %j and names the file', (text, cause) => {
  const { projectFile, resolve } = setUp();
  const path = projectFile(text);
  for (const part of [cause, path]) expect(() => resolve()).toThrow(part);
});

test("a package's own file is read before the repository's", () => {
  const { world, projectFile } = setUp();
  projectFile('---\nmodel: top\n---');
  put(join(world.project, 'app', '.claude', 'codex-collab.local.md'), '---\nmodel: app\n---');
  const modelIn = (folder) => resolveSettings(world.project, {}, join(world.project, folder)).settings.model;
  expect(['app/src', 'lib'].map(modelIn)).toEqual(['app', 'top']);
});
