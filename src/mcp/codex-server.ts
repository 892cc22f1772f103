import type { Choices } from '../config/choices.ts';
import type { ServerDefinition } from './server.ts';
import { codexTool, replyTool } from './tools/codex.ts';
import { collabTool } from './tools/collab.ts';
import { cancelTool, healthTool, waitTool } from './tools/jobs.ts';
import { reviewTool } from './tools/review.ts';
import { supervisionTools } from './tools/watch.ts';

function instructions(choices: Choices | undefined): string {
  const routed = Object.entries(choices?.skills ?? {}).flatMap(([skill, { viaAgent }]) => (viaAgent ? skill : []));
  return [
    'Hands work to OpenAI Codex. Pass skill; leave model, effort, retries and logging to this server.',
    ...(routed.length > 0 ? [`Call it from the codex-reviewer subagent for: ${routed.join(', ')}.`] : []),
  ].join(' ');
}

/** `choices` is absent when the config cannot be read. The server still starts, so that each call can say why. */
export function codexServer(choices: Choices | undefined): ServerDefinition {
  return {
    name: 'codex',
    instructions: instructions(choices),
    tools: [
      codexTool,
      replyTool,
      reviewTool,
      waitTool,
      cancelTool,
      healthTool,
      ...supervisionTools(choices),
      ...(choices?.patterns.includes('collab') ? [collabTool] : []),
    ],
  };
}
