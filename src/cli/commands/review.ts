import type { Command } from 'commander';
import { realFolder } from '../../runner/workspace/git.ts';
import { PRIORITIES } from '../../workflows/review/findings.ts';
import { reviewRequest, withReview } from '../../workflows/review/request.ts';
import type { ReviewTarget } from '../../workflows/review/target.ts';
import { choiceOption } from '../options.ts';
import { runAndPrint } from '../turn.ts';
import { addTurnOptions, requestFrom, type TurnOptions } from '../turn-options.ts';

export default function review(command: Command): void {
  command
    .description('have Codex review uncommitted work, a branch or a commit, read-only, and print a verdict')
    .argument('[focus...]', 'what to look for')
    .option('--uncommitted', 'review staged, unstaged and untracked changes (the default)')
    .option('--base <branch>', 'review the changes since this branch')
    .option('--commit <id>', 'review one commit')
    .option('--focus <text>', 'what to look for')
    .addOption(
      choiceOption(
        '--fail-on <priority>',
        'exit 1 on a finding this bad or worse, or when there is no verdict',
        PRIORITIES,
      ).conflicts('background'),
    );
  addTurnOptions(command).action(
    async (words: string[], options: TurnOptions & ReviewTarget & { focus?: string; failOn?: string }) => {
      const { skill = 'codex-review', cwd = process.cwd() } = options;
      const focus = [options.focus ?? '', ...words].join(' ').trim();
      const request = await reviewRequest(realFolder(cwd), { ...options, focus });
      const { verdict, findings = [] } = withReview(
        await runAndPrint({ ...requestFrom(options), ...request, skill }, options),
      );
      const { failOn } = options;
      if (failOn && (verdict === 'unknown' || findings.some(({ priority }) => priority <= failOn)))
        process.exitCode = 1;
    },
  );
}
