import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { appendBills, readBills } from '../../src/log/bills.ts';
import { appendRequests, readRequests } from '../../src/log/request-lines.ts';
import { tandemPath } from '../../src/system/home.ts';
import { createWorld } from '../support/world.ts';

const time = Date.parse('2026-05-20T10:00:00Z');
const usage = {
  inputTokens: 900,
  cachedInputTokens: 500,
  cacheWriteTokens: 300,
  cacheWrite1hTokens: 100,
  outputTokens: 40,
  reasoningTokens: 0,
};

test('a request keeps all that its cost depends on', () => {
  createWorld();
  const source = { contextId: 'c', role: 'side', region: 'us', branch: 'fix/total' };
  const plain = { id: 'a', time, agent: 'claude', threadId: 't', turnId: 'u', source, usage, seq: 1 };
  const full = { ...plain, id: 'b', seq: 2, idleMs: 0, contextTokens: 450, webSearches: 2, isEstimate: true };
  appendRequests([plain, full].map((request) => ({ ...request, tools: [], toolOutputBytes: 0, largeOutputs: [] })));
  expect([...readRequests('2026-05-20').values()]).toMatchObject([
    { ...plain, contextTokens: undefined, webSearches: undefined, isEstimate: undefined },
    full,
  ]);
});

test('a request keeps which outputs were cut, and which calls failed', () => {
  createWorld();
  const largeOutputs = [
    { tool: 'Read', bytes: 5000 },
    { tool: 'Bash', bytes: 2200, fullBytes: 90_000 },
    { tool: 'Bash', bytes: 8000, isError: true },
  ];
  const source = { contextId: 't', role: 'main' };
  const request = { id: 'a', time, agent: 'claude', threadId: 't', turnId: 'u', source, usage, seq: 1, tools: [] };
  const outputs = { toolOutputBytes: 15_300, largeOutputs, toolErrors: 2, isRefetch: true };
  appendRequests([{ ...request, ...outputs }]);
  expect(readRequests('2026-05-20').get('a')).toMatchObject(outputs);
});

test('a later bill replaces the one with its id, and a torn line is skipped', () => {
  createWorld();
  expect(readBills()).toEqual([]);
  const bill = { id: 'a', time, agent: 'claude', model: 'claude-new', usage, webSearches: 0, costUsd: 1 };
  appendBills([bill, { ...bill, id: 'b' }]);
  appendFileSync(tandemPath('requests', 'bills.jsonl'), '{"id":"c","ti');
  appendBills([{ ...bill, costUsd: 2 }]);
  expect(readBills()).toEqual([
    { ...bill, costUsd: 2 },
    { ...bill, id: 'b' },
  ]);
});
