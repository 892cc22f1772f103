import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Rollout } from '../../test/support/history.ts';
import { put } from '../../test/support/scratch.ts';
import type { Figure } from '../measure.ts';

const WATCHES = 50;
const SETTLE_MS = 10_000;
const MEASURE_MS = 60_000;

/** Linux counts it in hundredths of a second. */
function cpuMs(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks) * 10, 0);
}

/** The watcher and its children, while every thread is in the middle of a silent turn. */
export default async function watch(scratch): Promise<Figure[]> {
  if (process.platform !== 'linux') return [];
  put(`${scratch.bin}/codex`, '#!/bin/sh\necho codex-cli 0.177.4\n');
  scratch.cleanups.push(() => scratch.ok(['watch', 'service', 'stop']));
  const threads = Array.from({ length: WATCHES }, () => new Rollout({ at: Date.now(), cwd: scratch.project }));
  for (const thread of threads) {
    await scratch.ok(['supervise', '--goal=done', '--stall=1h', '--thread', thread.begin().save(scratch).id]);
  }
  const { pid } = await scratch.json(['watch', 'service', 'status']);
  await sleep(SETTLE_MS);
  const before = cpuMs(pid);
  await sleep(MEASURE_MS);
  const value = (100 * (cpuMs(pid) - before)) / MEASURE_MS;

  for (const thread of threads) thread.end().save(scratch);
  await sleep(SETTLE_MS);
  const watches = await scratch.json(['watch', 'list']);
  if (watches.some(({ openEvents }) => openEvents.length !== 1)) throw new Error('The watcher missed an event.');
  return [{ work: `the watcher, idle with ${WATCHES} watches`, against: 'one core', value, target: 1, unit: '%' }];
}
