// What the advice on caps, caches and tiers promises and then says was saved, against the bill of the real agents on a
// mock that charges.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { addCodex } from '../support/hosts.ts';
import { priceOf } from '../support/metered/meter.ts';
import { expectProved, expectWritten, meteredUser, predictAndMeasure } from '../support/metered.ts';
import { filesUnder } from '../support/scratch.ts';
import { lacks } from '../support/world.ts';

const CODEX = { agent: 'codex', model: 'gpt-6-astra' };
const CLAUDE = { agent: 'claude', model: 'claude-opus-5-5' };
/** Five, so that the model can follow up a whole number of them at about the measured rate. */
const fiveOf = (step) => Array(5).fill([step, 500]).flat();
const PAUSE = [{ pause: 10 }, 2000];
const WITH_PAUSES = [25_000, ...Array(4).fill(PAUSE).flat()];

test.each([
  ['outside code mode', { model: 'gpt-5.5' }],
  ["in code mode, and shorter than the user's own cap", { settings: 'tool_output_token_limit = 4000' }],
])('Codex cuts long output %s', async (_, options) => {
  const work = { ...CODEX, ...options, steps: fiveOf(36_000) };
  expectProved(await predictAndMeasure('large-tool-output:codex', work), ['tool_output_token_limit']);
});

test("Claude Code cuts a command's long output", async () => {
  const result = await predictAndMeasure('large-tool-output:claude', { ...CLAUDE, steps: fiveOf(22_000) });
  expectProved(result, ['bashOutputMaxChars']);
});

test('Claude Code cuts a long Read', async () => {
  const result = await predictAndMeasure('large-tool-output:claude', { ...CLAUDE, steps: fiveOf({ read: 70_000 }) });
  expectProved(result, ['env.CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS']);
});

test("Claude Code's cache outlasts a pause", async () => {
  const result = await predictAndMeasure('cold-cache:claude', { ...CLAUDE, steps: WITH_PAUSES });
  expectProved(result, ['promptCacheTtl']);
});

test("the cache of Claude Code's subagent outlasts a pause", async () => {
  const work = { ...CLAUDE, settings: { promptCacheTtl: '1h' }, steps: [{ subagent: WITH_PAUSES }] };
  const result = await predictAndMeasure('cold-cache:claude', work);
  expectProved(result, ['subagentPromptCacheTtl']);
});

test('Codex leaves the premium tier', async () => {
  const work = { ...CODEX, settings: 'service_tier = "fast"', steps: [2000, 2000] };
  expectProved(await predictAndMeasure('priority-tier:codex', work), ['service_tier']);
});

test.skipIf(lacks('tmux'))('Claude Code leaves fast mode', async () => {
  // The mock has no organisation to ask whether fast mode is allowed.
  const env = { CLAUDE_CODE_SKIP_FAST_MODE_ORG_CHECK: '1', CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' };
  const settings = { fastMode: true, env };
  const steps = [2000, { subagent: [2000, 2000] }, 2000];
  const result = await predictAndMeasure('priority-tier:claude', { ...CLAUDE, isAttended: true, settings, steps });
  const history = filesUnder(result.user.claudePath('projects')).map((file) => readFileSync(file, 'utf8'));
  const ownBills = history.flatMap((text) => text.match(/(?<="totalCostUSD":)[\d.]+/g) ?? []).map(Number);
  expect(Math.max(...ownBills)).toBeCloseTo(result.before.usd, 4);
  expectProved(result, ['fastMode']);
});

const ESCALATED = { shell: 'true', args: { sandbox_permissions: 'require_escalated', justification: 'To build' } };
const REVIEWED = {
  ...CODEX,
  pricedAs: CODEX.model,
  settings: 'approvals_reviewer = "auto_review"\napproval_policy = "on-request"',
  steps: Array(5).fill(ESCALATED),
};

test('Codex asks the user for approvals', async () => {
  const result = await predictAndMeasure('approval-review:codex', { ...REVIEWED, isAttended: true });
  const outputs = result.after.lastBody.input.filter(({ type }) => type?.endsWith('_call_output'));
  expect(outputs.map((output) => /rejected/i.test(JSON.stringify(output)))).toEqual(Array(5).fill(false));
  expectProved(result, ['approvals_reviewer']);
});

test('the reviewer stays while a headless run relies on it', async () => {
  const user = await meteredUser({ ...REVIEWED, args: ['-s', 'read-only'] });
  await user.session();
  const { candidates } = await user.json(['suggest']);
  expect(candidates).toContainEqual(expect.objectContaining({ id: 'approval-review:codex', changes: [] }));
});

// This advice aims at failures, so the report watches those and gives no amount saved.
test('Claude Code lets a delegation finish, and so does not pay for it twice', async () => {
  // Otherwise this version moves a command to the background at its limit, where older ones stop it.
  const env = { BASH_DEFAULT_TIMEOUT_MS: '3000', CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' };
  const steps = Array(2).fill({ slow: 'codex exec --json --skip-git-repo-check -s danger-full-access hi </dev/null' });
  const user = await meteredUser({ ...CLAUDE, settings: { env }, steps });
  const usage = { input: 20_000, cached: 0, output: 100 };
  let codexUsd = 0;
  await addCodex(user, {
    config: `model = "${CODEX.model}"`,
    answer({ body }) {
      codexUsd += priceOf({ ...usage, model: body.model }, { providerId: 'openai' });
      const hasWorked = body.input.some(({ type }) => type?.endsWith('_call_output'));
      return { usage, ...(hasWorked ? { text: 'Fine.' } : { shell: 'sleep 3' }) };
    },
  });
  async function bills() {
    codexUsd = 0;
    return { claude: (await user.session()).usd, codex: codexUsd };
  }
  const before = await bills();
  const advice = (await user.json(['suggest'])).candidates.find(({ id }) => id === 'caller-timeout');
  expectWritten([advice], ['env.BASH_DEFAULT_TIMEOUT_MS']);
  await user.ok(['suggest', '--apply=caller-timeout', '--no-import']);
  const after = await bills();

  expect(after.claude + after.codex).toBeLessThan(before.claude + before.codex);
  expect(advice.saving.share ?? 0).toBeLessThanOrEqual(1 - after.codex / before.codex + 0.03);
  await user.ok(['import']);
  const turns = await user.query(`SELECT errorKind FROM turns WHERE origin = 'shell' ORDER BY ts`);
  expect(turns.map(({ errorKind }) => errorKind)).toEqual(['timeout', null, 'timeout', null, null, null]);
  const [{ usd }] = await user.query('SELECT sum(costUsd) AS usd FROM requests');
  expect(usd / (before.claude + before.codex + after.claude + after.codex)).toBeCloseTo(1, 2);
});
