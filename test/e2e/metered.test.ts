// The meter that proves advice, and Tandem, price the same sessions independently and must agree.
import { expect, test } from 'vitest';
import { meteredUser } from '../support/metered.ts';

async function expectCounted(user, { usd, requests }) {
  await user.ok(['import']);
  const rows = await user.query('SELECT costUsd, epoch_ms(ts) AS time FROM requests ORDER BY ts');
  expect(rows.reduce((sum, { costUsd }) => sum + costUsd, 0)).toBeCloseTo(usd, 4);
  expect(rows.map(({ time }, at) => Math.abs(time - requests[at].time) < 30_000)).not.toContain(false);
}
const isCold = ({ cached }) => cached === 0;
const isReading = ({ step }) => step.tool === 'Read';

test("Claude Code's cache lasts as long as it asks for, and a long life costs more", async () => {
  const steps = [100, { pause: 10 }, 100, { away: 70 }, { subagent: [100, { pause: 10 }, 100] }];
  const settings = { promptCacheTtl: '1h' };
  const user = await meteredUser({ agent: 'claude', model: 'claude-opus-5-5', settings, steps });
  const bill = await user.session();
  const main = bill.requests.filter(({ subagent }) => !subagent);
  const subagent = bill.requests.filter(({ subagent }) => subagent);
  expect(main.map(isCold)).toEqual([true, false, false, true, false]);
  expect(subagent.map(isCold)).toEqual([true, true, false]);
  expect(main.map(({ written1h }) => written1h)).toEqual(main.map(({ written }) => written));
  expect(subagent.map(({ written1h }) => written1h)).toEqual([0, 0, 0]);
  await expectCounted(user, bill);
});

test("Claude Code's model follows up two of five cut outputs", async () => {
  const settings = { bashOutputMaxChars: 4000, env: { CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS: '2500' } };
  const user = await meteredUser({ agent: 'claude', model: 'claude-opus-5-5', settings, steps: Array(5).fill(6000) });
  expect((await user.session()).requests.filter(isReading)).toHaveLength(2);
  const reading = await user.session({ steps: Array(5).fill({ read: 30_000 }) });
  expect(reading.requests.filter(isReading)).toHaveLength(7);
});

test.each(['gpt-6-astra', 'gpt-5.5'])('Codex on %s pays for its tier, a follow-up and a cold cache', async (model) => {
  const settings = 'service_tier = "priority"\ntool_output_token_limit = 1000';
  const steps = [...Array(5).fill(9000), { away: 70 }, { slow: 'sleep 1' }];
  const user = await meteredUser({ agent: 'codex', model, settings, steps });
  const bill = await user.session();
  expect(bill.requests.filter(({ step }) => step.shell?.startsWith('tail'))).toHaveLength(1);
  expect(bill.requests.filter(({ step }) => step.poll)).toHaveLength(1);
  expect(bill.requests.filter(isCold)).toHaveLength(2);
  expect(bill.requests[0].tier).toBe('priority');
  await expectCounted(user, bill);
});

test('Codex waits for a subagent, whose requests are on the bill', async () => {
  const steps = [{ subagent: [100, { think: 0.5 }] }];
  const user = await meteredUser({ agent: 'codex', model: 'gpt-6-astra', steps });
  const bill = await user.session();
  expect(bill.requests.filter(({ subagent }) => subagent)).toHaveLength(2);
  await expectCounted(user, bill);
});
