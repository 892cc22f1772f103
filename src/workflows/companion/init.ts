import { join } from 'node:path';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { checkMayWrite } from '../../runner/request.ts';
import { readText } from '../../system/files.ts';
import { createFile } from '../../system/write.ts';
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

/** Gives both agents one file of instructions, and overwrites nothing. */
export async function initInstructions({ workspace, caller }: Place): Promise<InitResult> {
  refuseNestedTurn();
  await checkMayWrite(caller, workspace);
  const [agents, claude] = [join(workspace, 'AGENTS.md'), join(workspace, 'CLAUDE.md')];
  const result: InitResult = { created: [], kept: [] };
  result[createFile(agents, AGENTS_MD, 0o644) ? 'created' : 'kept'].push(agents);
  result[createFile(claude, CLAUDE_MD, 0o644) ? 'created' : 'kept'].push(claude);
  const isShared = readText(claude)?.includes('AGENTS.md') || readText(claude) === readText(agents);
  return isShared
    ? result
    : { ...result, step: 'Add the line "@AGENTS.md" to CLAUDE.md, so that both agents read it.' };
}
