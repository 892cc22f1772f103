import { expect, test } from 'vitest';
import { noteStart } from '../../src/agents/claude/transcript/start.ts';
import { newContext } from '../../src/agents/context.ts';
import { requestLines, requestsInLine } from '../../src/log/request-lines.ts';

function partsOf(...attachments) {
  const context = newContext(true);
  for (const attachment of attachments) noteStart(context, { type: 'attachment', attachment });
  return context.start.map(({ kind, name, bytes }) => `${kind} ${name} ${bytes}`);
}

test("a skill's entry runs to the next name, and one without its description is marked", () => {
  const content = '- a: One\n- b-like: more\n- b\n- c: Short…';
  expect(partsOf({ type: 'skill_listing', names: ['a', 'b', 'c'], content })).toEqual([
    'skill a 24',
    'cutSkill b 4',
    'cutSkill c 14',
  ]);
});

test('a list that does not match its names has only a total', () => {
  expect(partsOf({ type: 'skill_listing', names: ['a'], content: 'Something else' })).toEqual([
    'skill a 0',
    'skill  14',
  ]);
});

test('an instruction file is known by its kind and base name, and never by its folder', () => {
  const files = [
    { path: '/clients/acme/CLAUDE.md', type: 'Project', content: 'é' },
    { path: 'C:\\acme\\CLAUDE.md', type: 'Project', content: 'abc' },
    { path: '/home/me/plans for acme.md', type: 'User', content: 'abcd' },
  ];
  expect(partsOf({ type: 'instructions', files })).toEqual(['instructions project:CLAUDE.md 5', 'instructions user 4']);
});

test('the names that 0.2.0 recorded survive when their line is written again', () => {
  const line = { ts: '2026-05-19T08:00:00.000Z', agent: 'claude', threadId: 't', turnId: 'u', seq: 1, ids: ['a'] };
  const requests = requestsInLine(JSON.stringify({ ...line, skills: ['deploy'], mcpServers: ['mail'] }));
  const [[written]] = requestLines(requests).values();
  expect(JSON.parse(written)).toEqual({ ...line, start: { skill: { deploy: 0 }, server: { mail: 0 } } });
  expect(requestsInLine(written)).toEqual(requests);
});
