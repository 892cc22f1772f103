// What "threads" finds in the prompts that Tandem's workflows really send.
import { expect, test } from 'vitest';
import { withoutFraming } from '../../src/threads/framing.ts';
import { finding, lastPrompt, PLAN, planned, reviewed, reviewedProject } from '../support/collab.ts';
import { addCodex } from '../support/hosts.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { watchWorld } from '../support/watch.ts';

const saidTo = ({ requests }) => requests.map((request) => withoutFraming(lastPrompt(request)).replace(/\s+/g, ' '));
const found = async (world, word) => (await world.json(['threads', 'search', word])).map(({ about }) => about);

async function collaboration(workflow, script) {
  const project = await reviewedProject(script);
  project.world.configure({ patterns: ['collab'] });
  const bridge = await connectBridge(project.world);
  const { run } = await bridge.call('codex-collab', { action: 'start', workflow });
  return { ...project, step: (action, input = {}) => bridge.call('codex-collab', { action, run, ...input }) };
}

test('a run that Codex leads, and a review, are about what was asked', async () => {
  const script = [planned({ ...PLAN, risks: [] }), planned(), reviewed(finding('Off by one')), reviewed(), reviewed()];
  const { world, codex, write, step } = await collaboration('codex-leads', script);
  await step('plan', { prompt: 'Count zebras' });
  write({ 'a.txt': 'two\n' });
  await step('review');
  await step('review', { prompt: 'Stripes fixed' });
  await world.ok(['review', '--focus=hooves']);
  const review = 'Review the uncommitted work (1 file). Focus: hooves';
  expect(saidTo(codex)).toEqual(['Count zebras', '', '', 'Stripes fixed', review]);
  expect([await found(world, 'stripes'), await found(world, 'JSON')]).toEqual([['Count zebras'], []]);
});

test('a run that Claude leads is about its task, plan and findings', async () => {
  const { codex, step } = await collaboration('claude-leads', []);
  await step('plan', { prompt: 'Count zebras', plan: PLAN });
  await step('implement', { prompt: 'Say two', files: ['a.txt'] });
  await step('review', { findings: [finding('Off by one')] });
  expect(saidTo(codex)).toEqual([
    'Count zebras - a.txt: Say two (It is wrong) - None known - Read it',
    'Say two',
    '- P2 a.txt:1: Off by one',
  ]);
});

test('a wake is not found', async () => {
  const world = watchWorld();
  await addCodex(world);
  const { threadId } = await world.json(['run', 'Count zebras']);
  const watchId = await world.supervise(`--supervisor=codex:${threadId}`, 'task');
  await world.event(watchId, 1, ({ state }) => state === 'delivered');
  expect([await found(world, 'zebras'), await found(world, 'acknowledged')]).toEqual([['Count zebras'], []]);
});
