// Claude Code's own sandbox, for a turn in a throw-away copy that otherwise runs with all of the user's settings.

import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { isTree, readSettings, valueIn } from '../../system/documents/settings-document.ts';
import { UserError } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import type { Isolation } from '../agent.ts';

/** As Claude Code merges its own layers: lists add up, and otherwise the upper value wins. */
export function layered(under: unknown, over: unknown): unknown {
  if (Array.isArray(under) && Array.isArray(over)) return [...under, ...over];
  if (!isTree(under) || !isTree(over)) return over ?? under;
  return Object.fromEntries(Object.keys({ ...under, ...over }).map((key) => [key, layered(under[key], over[key])]));
}

/** No layer can empty a list of another, so each way out of the sandbox that one grants is denied by name. */
function waysOut(layers: unknown[], cwd: string): { commands: string[]; folders: string[] } {
  const listed = (...path: string[]): string[] =>
    layers.flatMap((layer) => valueIn(layer, path)).filter((entry) => typeof entry === 'string');
  const paths = [
    ...listed('sandbox', 'filesystem', 'allowWrite'),
    ...listed('permissions', 'additionalDirectories'),
    ...listed('permissions', 'allow').flatMap(
      (rule) => rule.match(/^(?:Edit|Write)\(((?:\/\/|~|\.\.).*)\)$/)?.[1] ?? [],
    ),
  ];
  const folders = paths.map((path) => resolve(cwd, path.replace(/^~/, homedir).replace(/[^/]*\*.*/, '')));
  return {
    commands: listed('sandbox', 'excludedCommands').map((pattern) => pattern.replace(/[: ]\*$/, '')),
    folders: folders.filter((folder) => !isInside(folder, cwd)),
  };
}

export function isolatedSettings(
  { settings, servers, cache, repository }: Isolation,
  cwd: string,
  isReadOnly: boolean,
): unknown {
  const files = [
    claudePath('settings.json'),
    ...['', '.local'].map((kind) => join(cwd, `.claude/settings${kind}.json`)),
  ];
  const { commands, folders } = waysOut([settings, ...files.map((file) => readSettings(file, 'json'))], cwd);
  // Every command fails if Claude Code cannot write its own temporary folder.
  const holdsTemporary = (folder: string): boolean =>
    [process.env.CLAUDE_CODE_TMPDIR ?? '/tmp', tmpdir()].some((path) => isInside(path, folder));
  const around = folders.find(
    (folder) => isInside(cwd, folder) || (holdsTemporary(folder) && isInside(repository, folder)),
  );
  if (around) {
    throw new UserError(
      `Claude Code's settings let its sandbox write all of ${around}, so it cannot be held to a copy of the repository.`,
      'Narrow that entry of permissions or sandbox for the time of the comparison.',
    );
  }
  const denyWrite = [...folders.filter((folder) => !holdsTemporary(folder)), ...(isReadOnly ? [cwd] : [])];
  return layered(settings, {
    sandbox: {
      enabled: true,
      failIfUnavailable: true,
      autoAllowBashIfSandboxed: true,
      allowUnsandboxedCommands: false,
      filesystem: { disabled: false, allowWrite: [cache], denyWrite },
    },
    permissions: { deny: commands.flatMap((command) => [`Bash(${command})`, `Bash(${command} *)`]) },
    allowedMcpServers: servers.map((serverName) => ({ serverName })),
    enabledMcpjsonServers: servers,
  });
}
