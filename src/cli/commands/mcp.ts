import type { Command } from 'commander';
import type { Choices } from '../../config/choices.ts';
import { readConfig } from '../../config/store.ts';
import { codexServer } from '../../mcp/codex-server.ts';
import { serve } from '../../mcp/server.ts';
import { describeError } from '../../system/errors.ts';
import { printNotice } from '../output.ts';

function readableChoices(): Choices | undefined {
  try {
    return readConfig().choices;
  } catch (error) {
    printNotice(`tandem: ${describeError(error)}`);
    return undefined;
  }
}

export default function mcp(command: Command): void {
  command
    .description('serve the Codex tools to Claude Code over stdio')
    .action(() => serve(codexServer(readableChoices())));
}
