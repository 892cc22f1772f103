import type { Command } from 'commander';
import { runStatusLine } from '../../hooks/status-line.ts';
import { formatOption } from '../options.ts';
import type { Format } from '../output.ts';

export default function statusline(command: Command): void {
  command
    .description("a status line for Claude Code: cost, context and both agents' limits")
    .option('--wrap <command>', 'your own status line, which is printed first')
    .addOption(formatOption())
    .action(({ wrap, format }: { wrap?: string; format: Format }) => runStatusLine(wrap, format === 'json'));
}
