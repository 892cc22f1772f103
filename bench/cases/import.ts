import { appendFileSync, rmSync } from 'node:fs';

import { Rollout, T0, toLines } from '../../test/support/history.ts';
import type { createScratch } from '../../test/support/scratch.ts';
import { cpuRatio, type Figure, peakMemory } from '../measure.ts';
import { checkTotal, importJobs } from '../rival.ts';

type Scratch = ReturnType<typeof createScratch>;

const MB = 2 ** 20;
const THREADS = 350;
const TURNS = 10;
const RESPONSES = 8;
/** Tool output can quote an event, which must not count. */
const OUTPUT_LINE = 'src/app.ts:12: log({"type":"token_count","info":null}) // a line of a search result\n';

const outputOf = (bytes: number): string => OUTPUT_LINE.repeat(Math.ceil(bytes / (OUTPUT_LINE.length + 7)));
const limitsAt = (time: number) => ({
  limit_id: 'codex',
  primary: { used_percent: 41, window_minutes: 300, resets_at: Math.floor(time / 1000) + 9000 },
  secondary: { used_percent: 7, window_minutes: 10080, resets_at: Math.floor(time / 1000) + 400_000 },
  credits: null,
  plan_type: 'plus',
});

/** About 500 MB over two months, half in the older layout and half in the newer. Returns the tokens in it. */
function writeHistory(scratch: Scratch): number {
  let tokens = 0;
  let calls = 0;
  for (let thread = 0; thread < THREADS; thread++) {
    const at = T0 + thread * 4 * 3_600_000;
    const rollout = new Rollout({ at, style: thread % 2 ? 'records' : 'totals', base_instructions: outputOf(20_000) });
    for (let turn = 0; turn < TURNS; turn++) {
      rollout.begin({ prompt: outputOf(600) });
      for (let response = 0; response < RESPONSES; response++) {
        const call_id = `call_${++calls}`;
        const output = outputOf(calls % 500 === 0 ? MB : ((calls * 7919) % 29_000) + 500);
        rollout.add('response_item', { type: 'function_call', name: 'exec_command', arguments: '{}', call_id });
        rollout.add('response_item', { type: 'function_call_output', call_id, output });
        rollout.respond(20_000 + calls, 300, limitsAt(rollout.now));
        tokens += 20_300 + calls;
      }
      rollout.end({ last_agent_message: outputOf(1500) });
    }
    rollout.save(scratch);
  }
  return tokens;
}

/** One turn whose tool printed 600 MB. */
function writeHugeLine(scratch: Scratch): number {
  const rollout = new Rollout().begin().respond(1000, 10).save(scratch);
  const path = rollout.path(scratch);
  appendFileSync(path, `{"timestamp":"2026-05-20T10:00:03.000Z","type":"response_item","payload":{"output":"`);
  for (let written = 0; written < 600; written++) appendFileSync(path, Buffer.alloc(MB, 'x'));
  rollout.records = [];
  appendFileSync(path, `"}}\n${toLines(rollout.respond(2000, 20).end().records)}`);
  return 3030;
}

export default async function benchImport(scratch: Scratch): Promise<Figure[]> {
  const { first, repeat, rival, against } = await importJobs(scratch, ['codex', 'daily'], writeHistory(scratch));
  const firstRatio = await cpuRatio(first, rival, 7);
  const repeatRatio = await cpuRatio(repeat, rival, 7);

  rmSync(scratch.codexPath(), { recursive: true });
  const hugeTokens = writeHugeLine(scratch);
  const memory = await peakMemory(first);
  checkTotal('Tandem', (await scratch.json(['import'])).found.tokens, hugeTokens);

  return [
    { work: 'first import of 500 MB of rollouts', against, value: firstRatio, target: 1, unit: '× CPU' },
    { work: 'the same import with nothing new', against, value: repeatRatio, target: 0.25, unit: '× CPU' },
    { work: 'import of a 600 MB file with one huge line', against: '', value: memory, target: 150, unit: ' MB' },
  ];
}
