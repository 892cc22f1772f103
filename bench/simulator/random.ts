import { createHash } from 'node:crypto';

export type Random = ReturnType<typeof seededRandom>;

/** Marsaglia's xorshift128, started from a hash of the seed so that neighbouring seeds share nothing. */
export function seededRandom(seed: string) {
  const digest = createHash('sha256').update(seed).digest();
  let [x, y, z, w] = [0, 4, 8, 12].map((offset) => digest.readUInt32LE(offset));
  const uniform = (): number => {
    const mixed = x ^ (x << 11);
    [x, y, z, w] = [y, z, w, (w ^ (w >>> 19) ^ mixed ^ (mixed >>> 8)) >>> 0];
    return (w + 0.5) / 2 ** 32;
  };
  const normal = (): number => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  const hex = (): string =>
    Math.floor(uniform() * 2 ** 32 + 2 ** 32)
      .toString(16)
      .slice(1);
  return {
    uniform,
    normal,
    chance: (probability: number): boolean => uniform() < probability,
    /** A factor with median 1. */
    logNormal: (spread: number): number => Math.exp(spread * normal()),
    poisson(mean: number): number {
      let events = 0;
      for (let product = uniform(); product > Math.exp(-mean); product *= uniform()) events++;
      return events;
    },
    pick: <T>(items: readonly T[]): T => items[Math.floor(uniform() * items.length)],
    id: (): string => `${hex()}${hex()}`,
  };
}
