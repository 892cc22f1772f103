import { seededRandom } from '../../bench/simulator/random.ts';
import { session } from '../../bench/simulator/sessions.ts';
import { HOUR_MS } from '../../src/system/time.ts';

/** The requests of some sessions that begin an hour apart. The same seed gives the same requests. */
export function sessions({ agent = 'codex', count = 6, from, seed = '', ...habits }) {
  const random = seededRandom(`sessions ${seed}`);
  return Array.from({ length: count }, (_, index) => session(random, agent, from + index * HOUR_MS, habits)).flat();
}
