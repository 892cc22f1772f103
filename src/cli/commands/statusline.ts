import { fstatSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import { describeStatusLine, readStatusLine } from '../../hooks/status-line.ts';
import { hasCode } from '../../system/errors.ts';
import { readStdin } from '../../system/stdin.ts';
import { formatOption } from '../options.ts';
import type { Format } from '../output.ts';

const MAX_PAYLOAD_BYTES = 2 ** 20;

/** `print` would strip the colours of the user's own line, and setting up its stream would be slow. */
function printAtOnce(text: string): void {
  try {
    writeFileSync(1, `${text}\n`);
  } catch (error) {
    if (!hasCode(error, 'EPIPE')) throw error;
  }
}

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
      printAtOnce(format === 'json' ? JSON.stringify(line, null, 2) : describeStatusLine(line));
    });
}
