import { type Command, Option } from 'commander';
import { readConfig } from '../../config/store.ts';
import { serve } from '../../mcp/server.ts';
import { claudeServer, codexServer } from '../../mcp/servers.ts';
import { describeError } from '../../system/errors.ts';
import { AGENTS, type AgentName } from '../../system/vocabulary.ts';
import { printNotice } from '../output.ts';

/** The server must start even so: its tools can say what is wrong. */
function tolerate<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    printNotice(`tandem: ${describeError(error)}`);
    return undefined;
  }
}

export default function mcp(command: Command): void {
  command
    .description("serve one agent's tools to the other over stdio")
    .addOption(new Option('--agent <agent>', 'the agent that does the work').choices(AGENTS).default('codex'))
    .action(({ agent }: { agent: AgentName }) => {
      const settings = tolerate(() => readConfig().settings);
      return serve(agent === 'claude' ? claudeServer(settings) : codexServer(settings));
    });
}
