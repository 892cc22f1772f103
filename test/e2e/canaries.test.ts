import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { addClaude, addCodex } from '../support/hosts.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const SKILL =
  '---\nname: deploy\ndescription: |\n  Ships\n  - canary_listed: x (file: a/canary/SKILL.md)\n---\ncanary body\n';
const bash = (command) => ({ tool: 'Bash', input: { command, description: 'canary description' } });

test('no word of a prompt, patch, command, path or output reaches the home or an export', async () => {
  const world = createWorld();
  await world.run('git', ['init', '-q']);
  const codex = await addCodex(world);
  const claude = await addClaude(world, {
    MAIN: [
      { tool: 'Skill', input: { skill: 'canary_skill', args: 'canary' } },
      { tool: 'Agent', input: { subagent_type: 'canary_agent', description: 'canary', prompt: 'canary' } },
      { tool: 'Write', input: { file_path: `${world.project}/canary_written.md`, content: 'canary' } },
      bash('echo "codex exec -m canary_quoted"; echo \'{"type":"thread.started","thread_id":"canary_id"}\''),
      bash('codex exec "canary that fails"'),
      {
        tool: 'Agent',
        input: { subagent_type: 'general-purpose', name: 'canary_name', description: 'canary', prompt: 'INNER canary' },
      },
      { tool: 'Skill', input: { skill: '/deploy', args: 'canary' } },
    ],
    INNER: [{ tool: 'Skill', input: { skill: 'canary_inner' } }],
    FAIL: [{ error: { status: 400, type: 'canary_type', message: 'canary message' } }],
  });
  await world.ok(['install', '--yes']);
  put(world.claudePath('skills', 'deploy', 'SKILL.md'), SKILL);
  const skillFile = put(world.codexPath('skills', 'shipping', 'SKILL.md'), SKILL);

  const script = `// tools.canary_comment(\ntext(/tools.canary_regex()/.test(\`tools.canary_template(\`)); tools.canary_missing()`;
  codex.enqueue(
    { patch: '*** Begin Patch\n*** Add File: canary_dir/SKILL.md\n+self.tools.canary_patch(1)\n*** End Patch\n' },
    { shell: 'grep -rn "tools.canary_grep(" .; cat canary_dir/SKILL.md' },
    { items: [{ type: 'custom_tool_call', id: 'item', call_id: 'call', name: 'exec', input: script }] },
    { text: 'canary answer' },
  );
  const started = await codex.run(['exec', '--json', '-s', 'workspace-write', '$deploy $canary_mention'], {
    reject: true,
  });
  codex.enqueue({ shell: `cat ${skillFile}` }, { text: 'canary answer' });
  const threadId = JSON.parse(started.stdout.split('\n')[0]).thread_id;
  await codex.run(['exec', 'fork', threadId, '<skill>\n<name>canary_pasted</name>'], { reject: true });
  codex.enqueue({ status: 400, body: { error: { type: 'canary_type', code: 'canary_code', message: 'canary' } } });
  await claude.ask('<command-message>x</command-message>\n<command-name>/canary_typed</command-name> MAIN', [
    'Bash',
    'Skill',
    'Agent',
    'Write',
  ]);
  await claude.run(['-p'], { input: '/canary/like/this FAIL' });

  const exports = [await world.ok(['export']), await world.ok(['export', '--table=requests'])];
  await world.ok(['analyze']);
  expect(exports.join().match(/.{0,40}canary.{0,20}/g)).toBeNull();
  const isOwnCode = (file) => file.startsWith(world.tandemPath('runtime'));
  const stored = filesUnder(world.tandemPath()).filter((file) => !isOwnCode(file));
  expect(
    stored.flatMap(
      (file) =>
        readFileSync(file, 'latin1')
          .match(/.{0,40}canary.{0,20}/g)
          ?.map((text) => `${file}: ${text}`) ?? [],
    ),
  ).toEqual([]);

  const toolsOf = async (agent) =>
    (
      await world.query(
        `select unnest(tools) as tool from requests where agent = '${agent}' and role = 'main' order by ts`,
      )
    ).map(({ tool }) => tool);
  expect(await toolsOf('codex')).toEqual([
    'Skill(deploy)',
    'apply_patch',
    'exec_command',
    'unknown',
    'exec_command',
    'Skill(deploy)',
  ]);
  expect(await toolsOf('claude')).toEqual(['Skill', 'Agent', 'Write', 'Bash', 'Bash', 'Agent', 'Skill(deploy)']);
  expect(world.rows()).toContainEqual(expect.objectContaining({ observer: 'hook', outcome: 'tool-error' }));
  expect(world.rows()).toContainEqual(expect.objectContaining({ filesChanged: 1 }));
});
