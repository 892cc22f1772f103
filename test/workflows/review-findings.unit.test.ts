import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PLAN_SCHEMA } from '../../src/workflows/collab/plan.ts';
import { REVIEW_SCHEMA, readReview } from '../../src/workflows/review/findings.ts';

const review = (content, degraded = false) => readReview({ content, degraded });

const finding = (priority) => ({ priority, file: 'a.ts', line: 3, explanation: 'Off by one.' });
const answer = (priorities, rest = {}) =>
  JSON.stringify({ findings: priorities.map(finding), question: null, ...rest });

test.each([
  [answer([]), 'pass'],
  [`\`\`\`json\r\n${answer([], { question: ' ' })}\r\n\`\`\`\n`, 'pass'],
  [answer(['P4', 'P3']), 'conditional'],
  [answer(['P4', 'P2']), 'fail'],
  [answer(['P1'], { question: 'Why?' }), 'fail'],
  [answer([], { question: 'Which branch?' }), 'unknown'],
  ['the tests do not pass', 'unknown'],
  ['PASS', 'unknown'],
  ['', 'unknown'],
  ['{}', 'unknown'],
  [`The tests do not pass.\n${answer([])}`, 'unknown'],
  [answer([], { summary: 'the tests do not pass' }), 'unknown'],
  [answer(['P0']), 'unknown'],
  [answer(['P1']).slice(0, -5), 'unknown'],
])('%j is %s', (text, verdict) => {
  expect(review(text).verdict).toBe(verdict);
});

test('findings come worst first, and a turn that could run no command approves nothing', () => {
  expect(review(answer(['P3', 'P1'])).findings).toEqual([finding('P1'), finding('P3')]);
  expect([[], ['P1']].map((found) => review(answer(found), true).verdict)).toEqual(['unknown', 'fail']);
});

test('no text before or after an approval leaves it a pass', () => {
  const prose = fc.string().filter((text) => text.trim() !== '');
  fc.assert(
    fc.property(prose, (text) => {
      for (const reply of [text, text + answer([]), answer([]) + text]) expect(review(reply).verdict).toBe('unknown');
    }),
  );
});

test("the schemas keep to the API's strict mode: every field required, no other allowed, no default", () => {
  const check = (node) => {
    if (typeof node !== 'object' || node === null) return;
    expect(node).not.toHaveProperty('default');
    if (node.type === 'object')
      expect(node).toMatchObject({ required: Object.keys(node.properties), additionalProperties: false });
    Object.values(node).forEach(check);
  };
  check([REVIEW_SCHEMA, PLAN_SCHEMA]);
});

const CLEAN = '{"findings":[],"question":null}';
const BUG = '{"findings":[{"priority":"P1","file":"a.ts","line":3,"explanation":"Off by one."}],"question":null}';

test.each([
  [{ text: BUG, isFinal: true }, 'fail'],
  [{ text: BUG }, 'fail'],
  [{ text: 'This corrupts data.', isFinal: true }, 'unknown'],
  [{ text: '{"findings":[],"question":"Which branch?"}', isFinal: true }, 'unknown'],
  [{ text: 'Reading the diff.' }, 'pass'],
  [{ text: CLEAN, isFinal: true }, 'pass'],
])('a clean last answer after %j is %s', (earlier, verdict) => {
  expect(readReview({ content: CLEAN, earlierMessages: [earlier] }).verdict).toBe(verdict);
});
