// One watcher serves all projects, so its checks and wakes get only the variables that are named here.

import { delimiter, resolve } from 'node:path';
import { agents } from '../../agents/registry.ts';
import type { Watch } from './watch.ts';

/** A variable that is undefined is withheld from a program that would inherit it. */
export type Environment = Record<string, string | undefined>;
type WithToolchain = Pick<Watch, 'toolchain'>;

/** Windows ignores the case of a name. */
const oneOf = (patterns: string): RegExp => new RegExp(`^(${patterns.trim().split(/\s+/).join('|')})$`, 'i');

/** What describes the user's account on this machine. */
const MACHINE = oneOf(`
  HOME USER LOGNAME SHELL TERM NO_COLOR TZ LANG LANGUAGE LC_(ALL|COLLATE|CTYPE|MESSAGES|MONETARY|NUMERIC|TIME)
  TMPDIR TEMP TMP XDG_(CONFIG|CACHE|DATA|STATE)_HOME XDG_RUNTIME_DIR SSL_CERT_(FILE|DIR) NODE_EXTRA_CA_CERTS
  (CURL|REQUESTS)_CA_BUNDLE SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS USERNAME USERPROFILE HOMEDRIVE HOMEPATH
  (LOCAL)?APPDATA PROGRAMDATA PROGRAMFILES(\\(X86\\))? PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS CODEX_BIN CLAUDE_BIN`);

/** Where a project's tools are, and which versions it uses. These are stored, so none may be able to hold a secret. */
const TOOLCHAIN = oneOf(`
  PATH (LD|DYLD|DYLD_FALLBACK)_LIBRARY_PATH LIBRARY_PATH CPATH (PKG_CONFIG|CMAKE_PREFIX)_PATH CC CXX SDKROOT DEVELOPER_DIR
  NODE_PATH NODE_ENV NVM_DIR FNM_DIR (VOLTA|PNPM|COREPACK)_HOME BUN_INSTALL DENO_DIR PLAYWRIGHT_BROWSERS_PATH
  PYTHON(PATH|HOME) VIRTUAL_ENV CONDA_(PREFIX|DEFAULT_ENV) UV_(CACHE_DIR|PROJECT_ENVIRONMENT)
  (PY|RB|NOD)ENV_(ROOT|VERSION) (ASDF|MISE)_(DATA_)?DIR SDKMAN_DIR GEM_(HOME|PATH) BUNDLE_(PATH|GEMFILE) PERL5LIB
  GO(PATH|ROOT|BIN|CACHE|MODCACHE|TOOLCHAIN) (CARGO|RUSTUP)_HOME RUSTUP_TOOLCHAIN CARGO_TARGET_DIR
  (JAVA|MAVEN|M2|GRADLE|GRADLE_USER|ANDROID)_HOME ANDROID_SDK_ROOT CLASSPATH DOTNET_ROOT`);

const PROXY = oneOf('(HTTPS?|ALL|NO)_PROXY');
/** The way to the keyring, in which an agent may keep its login. */
const KEYRING = 'DBUS_SESSION_BUS_ADDRESS';

function variablesWhere(keeps: (name: string, value: string) => boolean): Record<string, string> {
  const entries = Object.entries(process.env).map(([name, value = '']) => [name, value] as const);
  return Object.fromEntries(entries.filter(([name, value]) => keeps(name, value)));
}

/** The variables that move Tandem's or an agent's files, with absolute paths, since the watcher runs in another folder. */
export function pathVariables(): Record<string, string> {
  const { env } = process;
  const folders = ['TANDEM_HOME', 'CODEX_HOME', 'CLAUDE_CONFIG_DIR'].filter((name) => env[name]);
  const programs = ['CODEX_BIN', 'CLAUDE_BIN'].filter((name) => /[\\/]/.test(env[name] ?? ''));
  return Object.fromEntries([...folders, ...programs].map((name) => [name, resolve(env[name] ?? '')]));
}

export const currentToolchain = (): Record<string, string> => variablesWhere((name) => TOOLCHAIN.test(name));

/** Some version managers give each shell a folder that a restart removes, so this process's own PATH comes after. */
function toolchainOf({ toolchain = currentToolchain() }: WithToolchain): Environment {
  const name = Object.keys(toolchain).find((name) => /^PATH$/i.test(name)) ?? 'PATH';
  const folders = [toolchain[name], process.env.PATH].flatMap((path) => path?.split(delimiter) ?? []);
  return { ...toolchain, [name]: [...new Set(folders)].join(delimiter) || undefined };
}

/** It holds no secret. A proxy's address is one if it has a login in it. */
export function checkEnvironment(watch: WithToolchain): Environment {
  return {
    ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])),
    ...variablesWhere((name, value) => MACHINE.test(name) || (PROXY.test(name) && !value.includes('@'))),
    ...toolchainOf(watch),
    ...pathVariables(),
  };
}

/** A woken supervisor's replies run Codex, so a wake needs the logins of both agents. */
export function wakeEnvironment(watch: WithToolchain = {}): Environment {
  const logins = new Set([...Object.values(agents).flatMap((agent) => agent.loginVariables()), KEYRING]);
  return { ...checkEnvironment(watch), ...variablesWhere((name) => logins.has(name)), ...pathVariables() };
}
