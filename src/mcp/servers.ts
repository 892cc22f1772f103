import type { Settings } from '../config/settings.ts';
import type { ServerDefinition } from './server.ts';
import type { Tool } from './tool.ts';
import { claudeTool } from './tools/claude.ts';
import { paneTool } from './tools/claude-pane.ts';
import { sessionTool } from './tools/claude-session.ts';
import { codexTool, replyTool } from './tools/codex.ts';
import { collabTool } from './tools/codex-collab.ts';
import { reviewTool } from './tools/codex-review.ts';
import { superviseTool } from './tools/codex-supervise.ts';
import { watchTool } from './tools/codex-watch.ts';
import { cancelTool, healthTool, steerTool, waitTool } from './tools/jobs.ts';

function instructions(settings: Settings | undefined): string {
  const routed = Object.entries(settings?.skills ?? {}).flatMap(([skill, { viaAgent }]) => (viaAgent ? skill : []));
  return [
    'Hands work to OpenAI Codex. Pass skill; leave model, effort, retries and logging to this server.',
    ...(routed.length > 0 ? [`Call it from the codex-reviewer subagent for: ${routed.join(', ')}.`] : []),
  ].join(' ');
}

/** `settings` is absent when the config cannot be read. The server still starts, so that each call can say why. */
export function codexServer(settings: Settings | undefined): ServerDefinition {
  return {
    name: 'codex',
    instructions: instructions(settings),
    tools: [
      codexTool,
      replyTool,
      reviewTool,
      waitTool,
      cancelTool,
      steerTool,
      healthTool,
      ...supervisionTools(settings),
      ...(settings?.patterns.includes('collab') ? [collabTool] : []),
    ],
  };
}

export const claudeServer = (settings: Settings | undefined): ServerDefinition => ({
  name: 'claude',
  instructions:
    "Hands work to Claude Code, this project's companion. It remembers earlier tasks, so send only what is new.",
  tools: [claudeTool, sessionTool, paneTool, ...supervisionTools(settings)],
});

function supervisionTools(settings: Settings | undefined): Tool[] {
  return settings?.patterns.includes('supervise') ? [superviseTool, watchTool] : [];
}
