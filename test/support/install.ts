import { cpSync, readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { filesUnder, readJsonFile, repoPath } from './scratch.ts';

export const install = (world, ...flags) => world.ok(['install', '--yes', ...flags]);

/** For a test that goes on to use the installed copy: it gets the build's code cache, as if it had run before. */
export async function installWarm(world, ...flags) {
  await install(world, ...flags);
  const isDraft = (path) => /\.\d+$/.test(path);
  cpSync(repoPath('dist', 'cache'), world.tandemPath('runtime', 'tandem-loop', 'dist', 'cache'), {
    recursive: true,
    filter: (path) => !isDraft(path),
  });
}

export const settingsOf = (world) => readJsonFile(world.claudePath('settings.json'));
export const skillText = (world, name) => readFileSync(world.claudePath('skills', name, 'SKILL.md'), 'utf8');

/** A payload that the real Claude Code sent. */
export const hookPayload = (name) => readJsonFile(repoPath('fixtures', 'hooks', `${name}.json`));

/** Runs the last hook registered for an event, as Claude Code does. */
export const runHook = (world, event, payload, options = {}) =>
  world.run('/bin/sh', ['-c', settingsOf(world).hooks[event].at(-1).hooks[0].command], {
    input: JSON.stringify(payload),
    ...options,
  });

/** Every file in the home that is not in Tandem's own folder, with its bytes. */
export const userFiles = (world) =>
  Object.fromEntries(
    filesUnder(world.home)
      .filter((file) => !file.startsWith(world.tandemPath()))
      .map((file) => [relative(world.home, file), readFileSync(file, 'latin1')]),
  );

/** A stand-in for Codex that lists these models, each with its efforts. */
export const codexListing = (models) => {
  const catalog = Object.entries(models).map(([slug, efforts], priority) => ({
    slug,
    priority,
    visibility: 'list',
    supported_reasoning_levels: efforts.map((effort) => ({ effort })),
  }));
  return `#!/bin/sh\n[ "$1" = debug ] && echo '${JSON.stringify({ models: catalog })}' || echo codex-cli 9.9.9\n`;
};
