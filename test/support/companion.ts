import { join } from 'node:path';
import { addClaude } from './hosts.ts';
import { put } from './scratch.ts';
import { createWorld } from './world.ts';

/** A machine with the real Claude Code, past its first-run dialogs. `script` gets the world, for its paths. */
export async function companionWorld(script = {}) {
  const world = createWorld();
  const claude = await addClaude(world, typeof script === 'function' ? script(world) : script);
  const state = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: ['dummy'] },
    projects: { [world.project]: { hasTrustDialogAccepted: true } },
  };
  const setState = (more = {}) => put(join(world.home, '.claude.json'), { ...state, ...more });
  setState();
  return {
    world,
    claude,
    setState,
    /** The JSON of a `tandem companion` command that must succeed. */
    companion: (...args) => world.json(['companion', ...args]),
    /** What a `tandem companion` command that must fail says. */
    async refusal(...args) {
      const { exitCode, stderr, stdout } = await world.tandem(['companion', ...args]);
      if (exitCode === 0) throw new Error(`it succeeded: ${stdout}`);
      return stderr;
    },
    /** All that the model was sent in its last request with tools. */
    lastSent: () => JSON.stringify(claude.requests.findLast(({ body }) => body.tools?.length).body.messages),
  };
}
