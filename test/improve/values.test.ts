import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readLedger } from '../../src/improve/decisions/ledger.ts';
import { buildReport } from '../../src/improve/report.ts';
import { appendRequests } from '../../src/log/request-lines.ts';
import { DAY_MS } from '../../src/system/time.ts';
import { sessions } from '../support/requests.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const ID = 'late-compaction:codex';
const OWN = '# mine\n';

test('another replayed value is applied with its own promise and undone, and any other is refused', async () => {
  const world = createWorld();
  const config = put(world.codexPath('config.toml'), OWN);
  appendRequests(sessions({ from: Date.now() - 5 * DAY_MS, requests: 250, pollRate: 0.1, pollAgain: 0.8 }));
  const advised = async (options) => (await buildReport(options)).candidates.find(({ id }) => id === ID);
  expect((await advised({})).values).toBeUndefined();
  const { values, title, saving } = await advised({ withValues: true });
  expect(values.find((one) => one.title === title).saving).toEqual(saving);
  const other = values.find((one) => one.title !== title);
  expect(other.saving.share).not.toBe(saving.share);

  const refusal = async (...args) => (await world.tandem(['suggest', ...args])).stderr;
  expect(await refusal(`--apply=${ID}`, '--value=1000')).toContain(values.map(({ value }) => value).join(', '));
  expect(await refusal('--apply=polling:codex', '--value=1000')).toContain('has no value to choose');
  expect(await refusal('--apply=all', `--value=${other.value}`)).toContain('one piece of advice');
  expect(await refusal(`--value=${other.value}`)).toContain('Use it with --apply');
  expect(readFileSync(config, 'utf8')).toBe(OWN);

  await world.ok(['suggest', `--apply=${ID}`, `--value=${other.value}`]);
  expect(readFileSync(config, 'utf8')).toContain(`model_auto_compact_token_limit = ${other.value}`);
  expect(readLedger().items).toMatchObject([
    { title: other.title, promised: { share: other.saving.share }, mechanics: { after: { compactAt: other.value } } },
  ]);
  await world.ok(['suggest', `--undo=${ID}`]);
  expect(readFileSync(config, 'utf8')).toBe(OWN);
});
