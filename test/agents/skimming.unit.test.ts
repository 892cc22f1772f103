// The readers skim the lines that are laid out as the agents write them. Spaces make them parse the same lines in full.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readTranscript } from '../../src/agents/claude/transcript/reader.ts';
import { iso, Session, toLines } from '../support/history.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const DECOYS = [
  '}]},"uuid"',
  '}],"stop_reason"',
  '},{"',
  '},{',
  '},"isMeta":true,"uuid"',
  '","is_error":false',
  '"}]',
  '\\',
];
const BANNER = '\n--------\nworkdir: /w\nsession id: 019e44d5-0000-7000-8000-000000000001\n--------\n';
const text = fc
  .array(fc.constantFrom(...DECOYS, BANNER, '"', 'é—😀', '\n', 'x', 'x'.repeat(2500), 'API Error: 429 rate limit'), {
    maxLength: 5,
  })
  .map((pieces) => pieces.join(''));
const textBlock = text.map((text) => ({ type: 'text', text }));
const block = fc.oneof(
  textBlock,
  text.map((thinking) => ({ type: 'thinking', thinking, signature: 's' })),
  fc
    .tuple(fc.constantFrom('Write', 'Bash', 'Skill', 'Agent', 'TaskOutput'), text)
    .map(([name, command]) => ({ type: 'tool_use', id: '', name, input: { command, skill: 'audit' } })),
);
const step = fc.record({
  blocks: fc.array(block, { minLength: 1, maxLength: 2 }),
  stop_reason: fc.constantFrom(null, 'tool_use', 'end_turn'),
  isApiErrorMessage: fc.option(fc.constant(true), { nil: undefined, freq: 1 }),
  content: fc.oneof(text, fc.array(textBlock, { maxLength: 2 })),
  is_error: fc.constantFrom(undefined, false, true),
  isNested: fc.boolean(),
  prompt: fc.oneof(text, fc.array(textBlock, { maxLength: 1 })),
  isMeta: fc.constantFrom(undefined, true),
});

function addStep(session, { blocks, stop_reason, isApiErrorMessage, content, is_error, isNested, prompt, isMeta }, n) {
  const add = (type, message, after?) => {
    if (!isNested) return session.add({ type, message }, after);
    const nested = { type, message, uuid: 'u', timestamp: iso(session.now) };
    return session.add({ type: 'progress', data: { message: nested, type: 'agent_progress', agentId: 'a1' } });
  };
  const named = blocks.map((block, index) => (block.name ? { ...block, id: `toolu_${n}_${index}` } : { ...block }));
  const usage = { input_tokens: 10 + n, output_tokens: 1 };
  session.add({ type: 'user', message: { role: 'user', content: prompt }, isMeta });
  const response = { model: 'claude-a', id: `msg_${n}`, role: 'assistant', content: named, stop_reason, usage };
  add('assistant', response, { isApiErrorMessage });
  const results = named.flatMap(({ id }) => (id ? { tool_use_id: id, type: 'tool_result', content, is_error } : []));
  if (results.length > 0) add('user', { role: 'user', content: results });
}

test('skimming a transcript gives what parsing it gives', () => {
  const world = createWorld();
  const read = (session, lines) => {
    put(session.path(world), lines);
    const { turns, calls, shellRuns, skippedLines } = readTranscript(session.path(world), Infinity);
    const runs = shellRuns.map(({ printed = [], readScript, ...run }) => ({ printed, script: readScript(), ...run }));
    return { turns, calls, runs, skippedLines };
  };
  const property = fc.property(fc.array(step, { minLength: 1, maxLength: 4 }), (steps) => {
    const session = new Session().prompt();
    for (const [n, step] of steps.entries()) addStep(session, step, n);
    session.respond(1, 1).nest(session.subagent().respond(1, 1));
    const spaced = session.records.map((record) => `${JSON.stringify(record, null, 1).replaceAll('\n', '')}\n`);
    const parsed = read(session, spaced.join(''));
    expect(read(session, toLines(session.records))).toEqual(parsed);
  });
  fc.assert(property, { numRuns: 300 });
});
