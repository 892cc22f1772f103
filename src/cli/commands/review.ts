import type { Command } from 'commander';
import { realFolder } from '../../runner/workspace/root.ts';
import { type ReviewTarget, reviewHooks, reviewRequest } from '../../workflows/review/request.ts';
import { runAndPrint } from '../turn.ts';
import { addTurnOptions, requestFrom, type TurnOptions } from '../turn-options.ts';

export default function review(command: Command): void {
  command
    .description('have Codex review uncommitted work, a branch or a commit, read-only, and print a verdict')
    .argument('[focus...]', 'what to look for')
    .option('--uncommitted', 'review staged, unstaged and untracked changes (the default)')
    .option('--base <branch>', 'review the changes since this branch')
    .option('--commit <id>', 'review one commit')
    .option('--focus <text>', 'what to look for');
  addTurnOptions(command).action(async (words: string[], options: TurnOptions & ReviewTarget) => {
    const { skill = 'codex-review', cwd = process.cwd() } = options;
    const focus = [options.focus ?? '', ...words].join(' ').trim();
    const request = await reviewRequest(realFolder(cwd), { ...options, focus });
    await runAndPrint({ ...requestFrom(options), ...request, skill }, options, reviewHooks(request));
  });
}
