import { repoPath } from '../../test/support/scratch.ts';
import { bareNode, cpuRatio, type Figure } from '../measure.ts';

const ROUNDS = 11;

/** Claude Code runs the guard before every tool call of a companion. */
export default async function companion({ env, project }): Promise<Figure[]> {
  const measure = async (work: string, target: number, args: string[], payload: object): Promise<Figure> => {
    const job = {
      command: [process.execPath, repoPath('dist', 'tandem.js'), ...args],
      env,
      input: JSON.stringify(payload),
    };
    return {
      work,
      against: '`node -e 0`',
      value: await cpuRatio(job, bareNode(env), ROUNDS),
      target,
      unit: '× CPU',
    };
  };
  const rules = JSON.stringify({ root: project, policy: 'balanced', allowedTools: [], writable: project });
  return [
    await measure("companion's guard", 3, ['companion', 'guard', rules], {
      tool_name: 'Write',
      tool_input: { file_path: 'a' },
    }),
  ];
}
