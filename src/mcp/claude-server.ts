import type { Choices } from '../config/choices.ts';
import type { ServerDefinition } from './server.ts';
import { claudeTool, paneTool, sessionTool } from './tools/claude.ts';
import { supervisionTools } from './tools/watch.ts';

export const claudeServer = (choices: Choices | undefined): ServerDefinition => ({
  name: 'claude',
  instructions:
    "Hands work to Claude Code, this project's companion. It remembers earlier tasks, so send only what is new.",
  tools: [claudeTool, sessionTool, paneTool, ...supervisionTools(choices)],
});
