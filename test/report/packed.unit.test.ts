import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pack, unpack } from '../../src/report/html/packed.ts';

test('packed rows come back the same through JSON', () => {
  const name = fc.option(fc.oneof(fc.constantFrom('', '__proto__', '0'), fc.string()));
  const row = fc.record({ name, count: fc.option(fc.nat()), list: fc.array(fc.nat()) });
  fc.assert(
    fc.property(fc.array(row), (rows) => {
      expect(unpack(JSON.parse(JSON.stringify(pack(rows))))).toEqual(rows);
    }),
    { seed: 1 },
  );
});
