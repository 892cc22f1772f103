import type { Settings } from '../config/settings.ts';
import type { ServerDefinition } from './server.ts';
import { claudeTool, paneTool, sessionTool } from './tools/claude.ts';
import { cancelTool, codexTool, healthTool, replyTool, steerTool, threadTool, waitTool } from './tools/codex.ts';
import { eventTool, followUpTool, superviseTool, watchReplyTool, watchTool } from './tools/codex-watch.ts';
import { collabTool, mergeTool, reviewTool } from './tools/workflows.ts';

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
      ...(settings?.threads === 'off' ? [] : [threadTool]),
      ...(settings?.patterns.includes('supervise') ? [superviseTool, eventTool, watchReplyTool] : []),
      ...(settings?.patterns.includes('collab') ? [collabTool] : []),
      ...(settings?.cerberus === 'on' ? [mergeTool] : []),
    ],
  };
}

export const claudeServer = (settings: Settings | undefined): ServerDefinition => ({
  name: 'claude',
  instructions:
    "Hands work to Claude Code, this project's companion. It remembers earlier tasks, so send only what is new.",
  tools: [
    claudeTool,
    sessionTool,
    paneTool,
    ...(settings?.patterns.includes('supervise') ? [superviseTool, watchTool] : []),
  ],
});

export const watchServer: ServerDefinition = {
  name: 'watch',
  instructions: 'Follows up the Codex task that you were woken for.',
  tools: [followUpTool],
};
