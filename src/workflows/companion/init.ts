import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readConfig } from '../../config/store.ts';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { checkWriteScope } from '../../runner/workspace/write-scope.ts';
import { hasCode } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';
import type { Place } from './store.ts';

const AGENTS_MD = `# Instructions for coding agents

Codex and Claude Code both read this file. Put the project's commands, layout and conventions here.
`;
/** Claude Code's syntax for including a file. */
const CLAUDE_MD = '@AGENTS.md\n';

export interface InitResult {
  created: string[];
  kept: string[];
  /** What is left for the user to do. */
  step?: string;
}

/** The flag refuses a link as well, even one that leads nowhere. */
function create(path: string, text: string): boolean {
  try {
    writeFileSync(path, text, { flag: 'wx' });
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST')) return false;
    throw error;
  }
}

/** Gives both agents one file of instructions, and overwrites nothing. */
export async function initInstructions({ workspace, project }: Place): Promise<InitResult> {
  refuseNestedTurn();
  if (project) await checkWriteScope(workspace, { project, ...readConfig().choices });
  const [agents, claude] = [join(workspace, 'AGENTS.md'), join(workspace, 'CLAUDE.md')];
  const result: InitResult = { created: [], kept: [] };
  result[create(agents, AGENTS_MD) ? 'created' : 'kept'].push(agents);
  result[create(claude, CLAUDE_MD) ? 'created' : 'kept'].push(claude);
  const isShared = readText(claude)?.includes('AGENTS.md') || readText(claude) === readText(agents);
  return isShared
    ? result
    : { ...result, step: 'Add the line "@AGENTS.md" to CLAUDE.md, so that both agents read it.' };
}
