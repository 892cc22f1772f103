import { fstatSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import { describeStatusLine, readStatusLine } from '../../hooks/status-line.ts';
import { readStdin } from '../../system/stdin.ts';
import { formatOption } from '../options.ts';
import { type Format, printJson } from '../output.ts';

const MAX_PAYLOAD_BYTES = 2 ** 20;

export default function statusline(command: Command): void {
  command
    .description(
      "a status line for Claude Code: how full its context is, what a cold cache will cost, and Codex's quota",
    )
    .option('--wrap <command>', 'your own status line, which is printed first')
    .addOption(formatOption())
    .action(async ({ wrap, format }: { wrap?: string; format: Format }) => {
      const input = fstatSync(0).isCharacterDevice() ? '' : await readStdin('The payload', MAX_PAYLOAD_BYTES);
      const line = await readStatusLine(input, wrap);
      if (format === 'json') printJson(line);
      // Not through `print`, which would strip the colours of the user's own line. Setting up a stream would be slow.
      else writeFileSync(1, `${describeStatusLine(line)}\n`);
    });
}
