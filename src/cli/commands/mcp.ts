import { type Command, Option } from 'commander';
import type { Choices } from '../../config/choices.ts';
import { readConfig } from '../../config/store.ts';
import { claudeServer } from '../../mcp/claude-server.ts';
import { codexServer } from '../../mcp/codex-server.ts';
import { serve } from '../../mcp/server.ts';
import { describeError } from '../../system/errors.ts';
import { AGENTS, type AgentName } from '../../system/vocabulary.ts';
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
    .description("serve one agent's tools to the other over stdio")
    .addOption(new Option('--agent <agent>', 'the agent that does the work').choices(AGENTS).default('codex'))
    .action(({ agent }: { agent: AgentName }) =>
      serve(agent === 'claude' ? claudeServer : codexServer(readableChoices())),
    );
}
