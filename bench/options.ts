// The command line of `npm run bench`, which docs/speed.md explains.
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { size: { type: 'string' }, rounds: { type: 'string' }, release: { type: 'string' } },
});

export const options = {
  cases: positionals,
  size: Number(values.size ?? 1),
  rounds: Number(values.rounds ?? 5),
  release: values.release && resolve(values.release),
};
if (!(options.size > 0 && options.rounds >= 1)) throw new Error('Give a --size above 0, and --rounds of 1 or more.');

export const sized = (amount: number): number => Math.ceil(amount * options.size);
