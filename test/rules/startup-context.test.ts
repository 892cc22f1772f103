import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildReport } from '../../src/improve/report.ts';
import { appendRequests, requestsInLine } from '../../src/log/request-lines.ts';
import { appendRows } from '../../src/log/store.ts';
import { effectsOnStarts, switchOf } from '../../src/rules/shared/starts.ts';
import startupContext from '../../src/rules/startup-context.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const DAY = 86_400_000;
const until = Date.parse('2026-05-20T12:00:00Z');
let sessions = 0;

function addSession(daysAgo, { start, calls = [], cwd, skill, role, agent = 'claude' }) {
  const [ts, id] = [new Date(until - daysAgo * DAY).toISOString(), `s${++sessions}`];
  const turn = { ts, agent, threadId: id, turnId: id, model: 'sample-model' };
  const figures = {
    seq: 1,
    ids: [id],
    uncached: [14_000],
    flags: [1],
    tools: [calls.map((_, at) => at)],
    names: calls,
  };
  appendRows([{ ...turn, observer: 'history', origin: 'direct', outcome: 'ok', cwd, skill }]);
  appendRequests(requestsInLine(JSON.stringify({ ...turn, ...figures, role, start })));
}
const addWeek = (session) => [5, 4, 3, 2, 1].map((daysAgo) => addSession(daysAgo, session));

async function advice(options = {}) {
  const { candidates, rules } = await buildReport({ until, rules: [startupContext], ...options });
  expect(rules.filter(({ state }) => state === 'failed')).toEqual([]);
  return candidates[0];
}
const switchedOff = async (options?) =>
  ((await advice(options))?.changes ?? []).map(switchOf).map(({ name, project }) => (project ? [name, project] : name));
const sized = (bytes, ...names) => Object.fromEntries(names.map((name) => [name, bytes]));

test('a use counts from long before the window, from a subagent, when typed, and outside the filter', async () => {
  const world = createWorld();
  const start = {
    skill: sized(2000, 'old', 'typed', 'delegated', 'idle'),
    tool: sized(2000, 'Bash', 'Workflow', 'ScheduleWakeup'),
  };
  addWeek({ start, cwd: world.project });
  addSession(200, { calls: ['Skill(old)'], cwd: '/elsewhere' });
  addSession(100, { skill: 'typed' });
  addSession(90, { skill: 'loop' });
  addSession(80, { calls: ['Skill(idle)'], agent: 'codex' });
  expect(await switchedOff({ project: world.project })).toEqual(['delegated', 'idle', 'Workflow']);
  addSession(100, { calls: ['Skill(delegated)', 'Workflow'], role: 'subagent' });
  expect(await switchedOff({ project: world.project })).toEqual(['idle']);
});

test('a server is denied only in a project that never used it, and that is still there', async () => {
  const world = createWorld();
  const other = join(world.home, 'other');
  put(join(other, 'file'), '');
  const start = { server: sized(4000, 'db', 'notes', 'ide', 'claude_ai_Mail') };
  addWeek({ start, cwd: world.project, calls: ['mcp__db__query'] });
  addWeek({ start, cwd: other, skill: 'mcp__notes__summarise' });
  expect(new Set(await switchedOff())).toEqual(
    new Set([
      ['notes', world.project],
      ['db', other],
    ]),
  );
  rmSync(other, { recursive: true });
  expect(await switchedOff()).toEqual([['notes', world.project]]);
});

test('a skill that was just added, that the user has set, or that Claude Code has counted, is left alone', async () => {
  const world = createWorld();
  put(world.claudePath('settings.json'), { skillOverrides: { wanted: 'on' } });
  put(join(world.home, '.claude.json'), { skillUsage: { counted: { usageCount: 1 } } });
  addWeek({ start: { skill: sized(4000, 'idle', 'wanted', 'counted') } });
  for (let n = 1; n <= 5; n++) addSession(n / 10, { start: { skill: sized(4000, 'idle', 'wanted', 'new') } });
  expect(await switchedOff()).toEqual(['idle']);
});

test('names without sizes promise nothing, but older sessions count for the tools that the newest one loads', async () => {
  createWorld();
  addWeek({ start: { skill: sized(0, 'idle') } });
  expect(await advice()).toBeUndefined();
  for (let n = 0; n < 5; n++) addSession(3.5 - n / 2, { start: { tool: sized(5600, 'Workflow') } });
  addSession(0.5, { start: { tool: sized(5600, 'Workflow') } });
  expect((await advice()).saving.share).toBeCloseTo(1400 / 14_000, 2);
});

test('Codex keeps its subagents while a version that would refuse the key is in use', async () => {
  createWorld();
  addWeek({ agent: 'codex', start: { subagents: { '': 7000 } } });
  expect(await switchedOff()).toEqual(['']);
  addSession(1.5, { agent: 'codex', start: { system: { '': 20_000 } } });
  expect(await switchedOff()).toEqual([]);
});

test('hiding the guide to workflows, as 0.2.0 advised, counts as a loss', () => {
  const [tool, guide] = [
    { kind: 'tool', name: 'Workflow', bytes: 5745 },
    { kind: 'skill', name: 'workflow-authoring', bytes: 252 },
  ];
  const startWith = (...parts) => ({ project: '/p', parts: [{ kind: 'system', name: '', bytes: 7000 }, ...parts] });
  const effectOn = (session) => [...effectsOnStarts([guide], [session], [startWith(tool, guide)]).values()];
  expect(effectOn(startWith(tool))).toEqual([{ tokens: -4390, isInForce: true }]);
  expect(effectOn(startWith(tool, guide))).toEqual([{ tokens: 0, isInForce: false }]);
  expect(effectOn({ project: '/p', parts: [] })).toEqual([{ tokens: 0 }]);
});
