// The pinned Claude Code against a mock that notes what it serves, of which the transcripts record only a part.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { queryTables } from '../../src/analyze/query.ts';
import { importHistory } from '../../src/import/import.ts';
import { addClaude } from '../support/hosts.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const ADVISOR = { type: 'advisor_message', model: 'claude-opus-4-6', input_tokens: 7777, output_tokens: 77 };
const SEARCH = { input_tokens: 30_000, cache_read_input_tokens: 0, server_tool_use: { web_search_requests: 3 } };

function stepFor({ messages, tools = [] }, usage, waitCommand) {
  const last = JSON.stringify(messages.findLast(({ role }) => role === 'user'));
  if (last.includes('create a detailed summary')) return { text: '<summary>So far.</summary>' };
  if (tools.some(({ type }) => type?.startsWith('web_search'))) Object.assign(usage, SEARCH);
  else if (last.includes('tool_result')) return {};
  else if (last.includes('DELEGATE')) return { tool: 'Agent', input: { description: 'Help', prompt: 'Help.' } };
  else if (last.includes('SEARCH')) return { tool: 'WebSearch', input: { query: 'tide tables' } };
  else if (last.includes('WAIT')) return { tool: 'Bash', input: { command: waitCommand } };
  else if (last.includes('CONSULT')) usage.iterations = [{ type: 'message', ...usage }, ADVISOR];
  return {};
}

test('the record of requests has all that was served, through resumes, forks, a kill and a compaction', async () => {
  const world = createWorld();
  const waiting = join(world.root, 'waiting');
  const served = {};
  const note = (model, { input_tokens, cache_read_input_tokens = 0, output_tokens }) => {
    const [input, output] = served[model] ?? [0, 0];
    served[model] = [input + input_tokens + cache_read_input_tokens, output + output_tokens];
  };
  let count = 0;
  const claude = await addClaude(world, (body) => {
    const usage = { input_tokens: ++count, cache_read_input_tokens: 1000, output_tokens: 10 };
    const step = stepFor(body, usage, `sleep 1; touch ${waiting}; sleep 2`);
    note(body.model, usage);
    if (usage.iterations) note(ADVISOR.model, ADVISOR);
    return { ...step, usage };
  });
  const permissions = { defaultMode: 'default', allow: ['Bash', 'Agent', 'WebSearch'] };
  put(world.claudePath('settings.json'), JSON.stringify({ model: 'claude-opus-4-8', permissions }));
  async function ask(input, ...args) {
    const { stdout } = await claude.run(['-p', '--output-format', 'json', ...args], { input, reject: true });
    await importHistory();
    return JSON.parse(stdout).session_id;
  }

  const id = await ask('DELEGATE');
  await ask('SEARCH', '--continue');
  await ask('SEARCH', '--resume', id, '--fork-session');
  const options = { cwd: world.cwd, env: world.env, stdio: 'ignore' };
  const killed = spawn(join(world.bin, 'claude'), ['-p', 'WAIT', '--resume', id], options);
  await expect.poll(() => existsSync(waiting), { timeout: 60_000 }).toBe(true);
  killed.kill('SIGKILL');
  await once(killed, 'exit');
  await ask('SEARCH', '--resume', id);
  await ask('/compact', '--resume', id);
  await ask('CONSULT', '--resume', id);
  await ask('SEARCH', '--resume', id, '--fork-session');

  const rowsOf = async (query) => (await queryTables(query)).rows.map(Object.values);
  const sums = 'sum(inputTokens) i, sum(outputTokens) o';
  const byModel = await rowsOf(`select model, ${sums} from requests group by model order by model`);
  const models = Object.keys(served).sort();
  expect(byModel).toEqual(models.map((model) => [model, ...served[model]]));
  expect(await rowsOf(`select ${sums} from turns`)).toEqual(await rowsOf(`select ${sums} from requests`));
  const roles = `select role, count(*) n from requests where role in ('side', 'compaction') group by role order by role`;
  expect(await rowsOf(roles)).toEqual([
    ['compaction', 1],
    ['side', 4],
  ]);
});
