// What the record says of tool outputs, against what the pinned agents sent to their mocks.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { queryTables } from '../../src/analyze/query.ts';
import { importHistory } from '../../src/import/import.ts';
import { addClaude, addCodex } from '../support/hosts.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const within = (share, size) => expect.toSatisfy((bytes) => Math.abs(bytes - size) <= size * share, `about ${size}`);
const sizeOf = (sent) => within(0.015, Buffer.byteLength(JSON.stringify(sent)) - '""'.length);

function worldWithFiles() {
  const world = createWorld();
  for (const size of [6000, 24_000])
    put(join(world.project, `canary${size}.txt`), `${'x'.repeat(119)}\n`.repeat(size / 120));
  return world;
}

async function recorded(world, role) {
  await importHistory();
  for (const file of filesUnder(world.tandemPath())) expect(readFileSync(file, 'utf8')).not.toContain('canary');
  const columns = 'toolOutputBytes, toolErrors, isRefetch, largeOutputs[1].fullBytes AS fullBytes';
  return (await queryTables(`SELECT ${columns} FROM requests WHERE role = '${role}' ORDER BY seq`)).rows;
}

test.each(['gpt-6-astra', 'gpt-5.5'])("Codex's outputs on %s are recorded as they were sent", async (model) => {
  const world = worldWithFiles();
  const script = [
    { shell: 'cat canary24000.txt' },
    { shell: "sed -n '1,50p' canary24000.txt" },
    { shell: 'cat canary24000.txt; exit 3', args: { max_output_tokens: 4000 } },
    { shell: 'cat canary6000.txt', args: { max_output_tokens: 1200 } },
  ];
  const codex = await addCodex(world, { script, config: `model = "${model}"\ntool_output_token_limit = 2500` });
  await codex.run(['exec', '--skip-git-repo-check', '-s', 'danger-full-access', '-'], { input: 'Go.', reject: true });
  const sent = codex.requests.at(-1).body.input.flatMap(({ output }) => (output ? [sizeOf(output)] : []));
  expect(await recorded(world, 'main')).toMatchObject([
    { toolOutputBytes: 0, isRefetch: false },
    { toolOutputBytes: sent[0], fullBytes: within(0.04, 24_000), toolErrors: 0, isRefetch: true },
    { toolOutputBytes: sent[1], fullBytes: sent[1], toolErrors: 0, isRefetch: false },
    { toolOutputBytes: sent[2], fullBytes: within(0.04, 16_000), toolErrors: 1, isRefetch: false },
    { toolOutputBytes: sent[3], fullBytes: sent[3], toolErrors: 0, isRefetch: false },
  ]);
});

test("Claude Code's outputs are recorded as they were sent, in a subagent too", async () => {
  const world = worldWithFiles();
  const read = (input) => ({ tool: 'Read', input: { file_path: join(world.project, 'canary24000.txt'), ...input } });
  const bash = (command) => ({ tool: 'Bash', input: { command } });
  const sent = {};
  const claude = await addClaude(world, ({ messages, tools }) => {
    if (!tools?.length) return undefined;
    const role = JSON.stringify(messages[0]).includes('HELP') ? 'subagent' : 'main';
    const results = messages.flatMap(({ content }) => content).filter(({ type }) => type === 'tool_result');
    sent[role] = results.map(({ content }) => sizeOf(content));
    const saved = /saved to: (\S+)/.exec(results[0]?.content)?.[1];
    const help = { tool: 'Agent', input: { description: 'Help', prompt: 'HELP', run_in_background: false } };
    return [
      bash('cat canary24000.txt'),
      bash(`head -c 5000 ${saved}`),
      read(),
      read({ offset: 80 }),
      bash('head -c 14000 canary24000.txt; exit 3'),
      role === 'main' ? help : undefined,
    ][results.length];
  });
  const permissions = { defaultMode: 'default', allow: ['Bash', 'Read', 'Agent'] };
  const env = { CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS: '2500' };
  put(world.claudePath('settings.json'), { bashOutputMaxChars: 15_000, env, permissions });
  await claude.ask('Go.');
  for (const role of ['main', 'subagent']) {
    const [preview, head, page, refusal, failure] = sent[role];
    expect((await recorded(world, role)).slice(1, 6)).toMatchObject([
      { toolOutputBytes: preview, fullBytes: within(0.01, 24_000), toolErrors: 0, isRefetch: true },
      { toolOutputBytes: head, fullBytes: head, toolErrors: 0, isRefetch: false },
      { toolOutputBytes: page, fullBytes: within(0.05, 24_000), toolErrors: 0, isRefetch: true },
      { toolOutputBytes: refusal, fullBytes: within(0.03, 14_520), toolErrors: 1, isRefetch: false },
      { toolOutputBytes: failure, fullBytes: within(0.02, 14_000), toolErrors: 1, isRefetch: false },
    ]);
  }
});
