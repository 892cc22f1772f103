import { rmSync } from 'node:fs';
import { createScratch, repoPath } from '../../test/support/scratch.ts';
import { writeRollouts, writeTranscripts } from '../agent-history.ts';
import { cpuRatio, type Figure, type Job, peakMemory } from '../measure.ts';

type Scratch = ReturnType<typeof createScratch>;

/** About 300 MB. */
const USUAL = { rollouts: 150, transcripts: 240 };
const FACTOR = 10;

function firstReport(scratch: Scratch, factor: number): Job {
  writeRollouts(scratch, USUAL.rollouts * factor);
  writeTranscripts(scratch, USUAL.transcripts * factor);
  return {
    command: [process.execPath, repoPath('dist', 'tandem.js'), 'analyze', '--days=400'],
    env: scratch.env,
    before: () => rmSync(scratch.tandemPath(), { recursive: true, force: true }),
  };
}

export default async function benchScale(scratch: Scratch): Promise<Figure[]> {
  const other = createScratch();
  scratch.cleanups.push(() => other.dispose());
  const [usual, large] = [firstReport(scratch, 1), firstReport(other, FACTOR)];
  const about = { work: 'first import and report of 3 GB', against: 'the same of 300 MB', target: FACTOR };
  return [
    { ...about, value: await cpuRatio(large, usual, 3), unit: '× CPU' },
    { ...about, value: (await peakMemory(large)) / (await peakMemory(usual)), unit: '× memory' },
  ];
}
