// What a turn may do, in the terms of Codex's config. A repository's files can narrow that, and never widen it.

import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import * as z from 'zod/mini';
import { isTree, valueIn } from '../../system/documents/settings-document.ts';
import { UserError } from '../../system/errors.ts';
import { listFolder, readText } from '../../system/files.ts';
import { codexPath, tandemPath } from '../../system/home.ts';
import { oneLine, truncate } from '../../system/text.ts';
import { validate } from '../../system/validate.ts';
import { isWider, type Sandbox } from '../../system/vocabulary.ts';
import { writeText } from '../../system/write.ts';
import type { Isolation, Launch } from '../agent.ts';
import { fieldsOf } from '../fields.ts';
import { isOlder } from '../program.ts';

/** The first version seen to keep a command that a rule allows inside a sandbox that denies some path. */
const CONFINES_ALLOWED_COMMANDS = '0.154';
export const PROFILE = 'tandem';

type Access = string | number | { [path: string]: Access };
const accessSchema: z.ZodMiniType<Access> = z.lazy(() =>
  z.union([z.string(), z.number(), z.record(z.string(), accessSchema)]),
);

const profileSchema = z.looseObject({
  extends: z.optional(z.string()),
  filesystem: z.optional(z.record(z.string(), accessSchema)),
  network: z.optional(z.looseObject({ enabled: z.optional(z.boolean()) })),
});
type Profile = z.infer<typeof profileSchema>;

const configSchema = z.object({
  default_permissions: z.optional(z.string()),
  permissions: z._default(z.record(z.string(), profileSchema), {}),
  sandbox_workspace_write: z.prefault(
    z.object({
      writable_roots: z._default(z.array(z.string()), []),
      network_access: z._default(z.boolean(), false),
      exclude_slash_tmp: z._default(z.boolean(), false),
      exclude_tmpdir_env_var: z._default(z.boolean(), false),
    }),
    {},
  ),
});
type CodexConfig = z.infer<typeof configSchema>;

/** Codex's answer to `config/read`: its config layers, highest precedence first. */
export const layersSchema = z.object({
  layers: z.array(
    z.object({
      name: z.object({ type: z.string(), file: z.optional(z.string()), dotCodexFolder: z.optional(z.string()) }),
      config: z.unknown(),
      disabledReason: z.nullish(z.string()),
    }),
  ),
});
export type Layer = z.infer<typeof layersSchema>['layers'][number];

/** A deep merge, as Codex merges its layers: tables add up, and otherwise the upper value wins. */
export function merged<T>(under: T, over: T): T {
  if (!isTree(under) || !isTree(over)) return over ?? under;
  return Object.fromEntries(Object.keys({ ...under, ...over }).map((key) => [key, merged(under[key], over[key])])) as T;
}

function configOf(layers: Layer[]): CodexConfig {
  const config = layers.map((layer) => layer.config).reduceRight(merged, {});
  return validate(configSchema, config, "Codex's config", 'Correct it in config.toml.');
}

/** The selected profile with all that it inherits. Its `extends` is then one of Codex's own profiles, or absent. */
function profileIn({ permissions, default_permissions }: CodexConfig): Profile | undefined {
  const chain: Profile[] = [];
  let name = default_permissions;
  for (let profile = permissions[name ?? '']; profile && !chain.includes(profile); profile = permissions[name ?? '']) {
    chain.push(profile);
    name = profile.extends;
  }
  return chain.length > 0 ? { ...chain.reduceRight(merged), extends: name } : undefined;
}

type Filesystem = Record<string, Access>;

/** A copy with each path's access changed, or left out where `change` gives undefined. */
function mapAccess(filesystem: Filesystem, change: (access: string) => string | undefined): Filesystem {
  const entries = Object.entries(filesystem).flatMap(([path, access]): [string, Access][] => {
    const next =
      typeof access === 'object' ? mapAccess(access, change) : typeof access === 'string' ? change(access) : access;
    return next === undefined || (typeof next === 'object' && Object.keys(next).length === 0) ? [] : [[path, next]];
  });
  return Object.fromEntries(entries);
}

const denialsIn = (profile?: Profile): Filesystem =>
  mapAccess(profile?.filesystem ?? {}, (access) => (access === 'deny' || access === 'none' ? access : undefined));

/** Codex runs a command that such a rule matches outside its sandbox. A rule with no decision allows. */
function firstAllowRule(layers: Layer[]): string | undefined {
  const folders = layers.flatMap(({ name }) => name.dotCodexFolder ?? (name.file ? dirname(name.file) : []));
  for (const folder of new Set([codexPath(), ...folders])) {
    for (const name of listFolder(join(folder, 'rules')).filter((name) => name.endsWith('.rules'))) {
      const path = join(folder, 'rules', name);
      const calls = (readText(path) ?? '').replace(/^\s*#.*/gm, '').split(/(?=\b\w+_rule\s*\()/);
      const rule = calls.find(
        (call) => call.startsWith('prefix_rule') && !/^[^#\n]*decision\s*=\s*["'](forbidden|prompt)["']/m.test(call),
      );
      if (rule) return `${truncate(oneLine(rule), 160)} in ${path}`;
    }
  }
  return undefined;
}

/** Codex never runs a command outside a sandbox that denies a path, even if a rule allows it. So a dummy path is denied. */
function decoyDenial(): Filesystem {
  const path = tandemPath('run', 'denied');
  if (!existsSync(path)) writeText(path, '');
  // Codex cannot start a sandbox that denies a path behind a symlink.
  return { [realpathSync.native(path)]: 'deny' };
}

function writableIn({ sandbox_workspace_write: own }: CodexConfig, profile?: Profile): Filesystem {
  const hasTemporary = !profile || profile.extends === ':workspace';
  const paths = [
    ...(profile ? [] : own.writable_roots),
    ...(hasTemporary && !own.exclude_tmpdir_env_var ? [':tmpdir'] : []),
    ...(hasTemporary && !own.exclude_slash_tmp && process.platform !== 'win32' ? ['/tmp'] : []),
  ];
  return Object.fromEntries(paths.map((path) => [path, 'write']));
}

/** The user's own profile, or Codex's usual rights, made to fit the sandbox. */
function profileFor(sandbox: Sandbox, config: CodexConfig): Profile {
  const profile = profileIn(config);
  const { extends: base, filesystem: own = {}, network, ...rest } = profile ?? {};
  if (sandbox === 'danger-full-access')
    return { filesystem: { ':root': 'write' }, network: { ...network, enabled: true } };
  // A profile that extends none of Codex's own can read only what it lists.
  const readsAll = !profile || base !== undefined || own[':root'] === 'write';
  const root: Filesystem = readsAll && (own[':root'] ?? 'write') === 'write' ? { ':root': 'read' } : {};
  if (sandbox === 'read-only') {
    const readable = mapAccess(own, (access) => (access === 'write' ? 'read' : access));
    return { ...rest, filesystem: { ...readable, ...root }, network: { enabled: false } };
  }
  return {
    ...rest,
    filesystem: merged({ ...writableIn(config, profile), ...own, ...root }, { ':workspace_roots': { '.': 'write' } }),
    network: network ?? { enabled: !profile && config.sandbox_workspace_write.network_access },
  };
}

/** Takes away every place to write but the workspace, `cache` and TMPDIR. What may be read stays as it is. */
function confinedTo(config: CodexConfig, cache: string): CodexConfig {
  const profile = profileIn(config);
  const folders = { writable_roots: [cache], exclude_slash_tmp: true, exclude_tmpdir_env_var: false };
  const held = { ...config, sandbox_workspace_write: { ...config.sandbox_workspace_write, ...folders } };
  if (!profile) return held;
  const readable = mapAccess(profile.filesystem ?? {}, (access) => (access === 'write' ? 'read' : access));
  const filesystem = { ...readable, [cache]: 'write', ':tmpdir': 'write' };
  return {
    ...held,
    permissions: { [config.default_permissions ?? '']: { ...profile, filesystem, workspace_roots: {} } },
  };
}

export interface CodexRights {
  /** For `thread/start` and `thread/resume`. */
  sandbox?: Sandbox;
  config: Record<string, unknown>;
  hasNetwork: boolean;
  /**
   * Set when the turn runs under a profile of Tandem's. Codex saves that name with the thread and cannot resume it
   * without the profile, so the thread is given this one afterwards.
   */
  profileAfter?: string;
}

/** Throws when this Codex cannot hold the turn to its sandbox. */
export function chooseRights(
  sandbox: Sandbox,
  allLayers: Layer[],
  version: string,
  isolation?: Isolation,
): CodexRights {
  const layers = allLayers.filter(({ disabledReason }) => !disabledReason);
  const usual = configOf(layers.filter(({ name }) => name.type !== 'project'));
  const own = isolation ? confinedTo(usual, isolation.cache) : usual;
  const effective = configOf(layers);
  const denials = merged(denialsIn(profileIn(effective)), denialsIn(profileIn(own)));
  const allowRule = sandbox === 'danger-full-access' ? undefined : firstAllowRule(layers);
  if (allowRule && isOlder(version, CONFINES_ALLOWED_COMMANDS)) {
    throw new UserError(
      `Codex ${version} runs a command outside the ${sandbox} sandbox when a saved rule allows it: ${allowRule}.`,
      `Update Codex to ${CONFINES_ALLOWED_COMMANDS} or later, or remove the rules that allow commands.`,
    );
  }
  const needsProfile =
    allowRule || Object.keys(denials).length > 0 || (profileIn(own) && sandbox !== 'danger-full-access');
  if (!needsProfile) {
    // Repeating the user's own values keeps a repository's config from adding to them.
    const { sandbox_workspace_write } = own;
    const hasNetwork =
      sandbox === 'danger-full-access' || (sandbox === 'workspace-write' && sandbox_workspace_write.network_access);
    return { sandbox, config: { sandbox_workspace_write }, hasNetwork };
  }
  if (Object.hasOwn(effective.permissions, PROFILE)) {
    throw new UserError(
      `Codex's config has a permission profile named "${PROFILE}", which would change the turn's rights.`,
      'Give it another name.',
    );
  }
  const profile = merged(profileFor(sandbox, own), { filesystem: { ...denials, ...(allowRule && decoyDenial()) } });
  return {
    config: { default_permissions: PROFILE, permissions: { [PROFILE]: profile } },
    hasNetwork: profile.network?.enabled === true,
    profileAfter: profileIn(own) ? own.default_permissions : sandbox === 'read-only' ? ':read-only' : ':workspace',
  };
}

const SANDBOX_NAMES: Record<string, Sandbox> = { readOnly: 'read-only', workspaceWrite: 'workspace-write' };

/** What Codex says that a thread has, once it is loaded. */
export const grantSchema = z.object({
  cwd: z.string(),
  approvalPolicy: z.unknown(),
  sandbox: z.object({ type: z.string(), networkAccess: z.optional(z.unknown()) }),
  activePermissionProfile: z.nullish(z.object({ id: z.string() })),
});

/** Checks the rights that Codex reports, since managed settings outrank Tandem's. Returns the sandbox in effect. */
export function checkGrant(grant: z.infer<typeof grantSchema>, rights: CodexRights, { sandbox, cwd }: Launch): Sandbox {
  const granted = SANDBOX_NAMES[grant.sandbox.type] ?? 'danger-full-access';
  const faults = [
    isWider(granted, sandbox) && `the sandbox ${granted}`,
    grant.sandbox.networkAccess === true && !rights.hasNetwork && 'network access',
    rights.profileAfter && grant.activePermissionProfile?.id !== PROFILE && 'another permission profile',
    relative(realpathSync.native(grant.cwd), cwd) !== '' && `the folder ${grant.cwd}`,
  ].filter(Boolean);
  if (faults.length === 0) return sandbox === 'danger-full-access' && rights.profileAfter ? sandbox : granted;
  throw new UserError(
    `Codex would run this ${sandbox} turn with ${faults.join(' and ')}, so the prompt was not sent.`,
    "Look for a managed config or requirements that overrule Codex's own settings.",
  );
}

/** `layers` are those of the original repository. Rights are left out, since `chooseRights` alone gives them. */
export function isolatedConfig({ settings, instruction, servers }: Isolation, layers: Layer[]): object {
  const enabled = layers.filter(({ disabledReason }) => !disabledReason);
  const under = (some: Layer[]): unknown => [settings, ...some.map(({ config }) => config)].reduceRight(merged);
  const effective = under(enabled);
  const ofProject = fieldsOf(under(enabled.filter(({ name }) => name.type === 'project')));
  const { sandbox_mode, sandbox_workspace_write, default_permissions, permissions, ...config } = ofProject;
  const unnamed = Object.keys(fieldsOf(valueIn(effective, ['mcp_servers']))).filter((name) => !servers.includes(name));
  // The key replaces the user's own instructions, so they are repeated.
  const instructions = [valueIn(effective, ['developer_instructions']), instruction].filter(Boolean).join('\n\n');
  return merged<object>(config, {
    ...(instruction && { developer_instructions: instructions }),
    mcp_servers: Object.fromEntries(unnamed.map((name) => [name, { enabled: false }])),
    // These bring servers that the config does not list.
    features: { apps: false, plugins: false },
  });
}
