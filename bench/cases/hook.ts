import { readJsonFile, repoPath } from '../../test/support/scratch.ts';
import { bareNode, cpuRatio, type Figure } from '../measure.ts';

const ROUNDS = 21;

/** The commands that `install` puts into Claude Code's settings, run as Claude Code runs them. */
export default async function hook(scratch): Promise<Figure[]> {
  await scratch.ok(['install', '--yes']);
  const { hooks } = readJsonFile(scratch.claudePath('settings.json'));
  const measure = async (work: string, event: string, payload: string, target: number): Promise<Figure> => {
    const input = JSON.stringify(readJsonFile(repoPath('fixtures', 'hooks', `${event}.${payload}.json`)));
    const job = { command: ['/bin/sh', '-c', hooks[event][0].hooks[0].command], env: scratch.env, input };
    const value = await cpuRatio(job, bareNode(scratch.env), ROUNDS);
    return { work, against: '`node -e 0`', value, target, unit: '× CPU' };
  };
  const figures = [
    await measure('hook, an MCP call', 'PostToolUse', 'mcp-structured', 1.7),
    await measure('hook, a shell call', 'PostToolUse', 'bash', 1.7),
    await measure('hook, a prompt with no background turn', 'UserPromptSubmit', 'typed-skill', 0.5),
  ];
  if (scratch.rows().length !== 2 * (ROUNDS + 1)) throw new Error('The hook did not log every call.');
  return figures;
}
