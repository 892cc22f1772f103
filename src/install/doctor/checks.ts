import { accessSync, constants, existsSync, statSync } from 'node:fs';
import * as z from 'zod/mini';
import { listCodexModels } from '../../agents/codex/queries.ts';
import { readConfig } from '../../config/store.ts';
import { readHookFaults } from '../../log/faults.ts';
import { listLogFiles } from '../../log/store.ts';
import { describeHolds } from '../../runner/limits.ts';
import { orUndefined } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
import { count, shellQuote } from '../../system/text.ts';
import { timeAgo, WEEK_MS } from '../../system/time.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { timeSchema } from '../../system/vocabulary.ts';
import { watcherStatus } from '../../workflows/supervise/service.ts';
import { lacksClaude, missingAgents } from '../desired/launcher.ts';
import { ROLES } from '../questions.ts';
import { readStatus } from '../status.ts';
import { isInstalled } from '../sync.ts';
import { type Check, fail, type Health, ok, REINSTALL, warn } from './check.ts';
import { checkManaged, checkSettings } from './claude-settings.ts';
import { checkHoldHook } from './hold-hook.ts';
import { INSTALLED_COMMANDS } from './installed-commands.ts';
import { preflight } from './preflight.ts';

async function checkConfig(): Promise<Health> {
  const { codex } = readConfig().settings.model;
  const pinned = ROLES.filter((role) => codex[role].id);
  const catalog = pinned.length > 0 ? await listCodexModels() : undefined;
  const role = catalog && pinned.find((role) => !catalog.some(({ id }) => id === codex[role].id));
  if (!role) return ok('valid');
  return warn(
    `Codex does not list the model ${codex[role].id}.`,
    `Run "tandem reconfigure --codex-model-${role}=default".`,
  );
}

function checkSetup(): Health {
  const { installedVersion, version, drift, kept } = readStatus();
  if (isForCodexAlone()) return ok('none, and Codex alone needs none');
  if (!installedVersion) return fail('Tandem is not installed.', 'Run "tandem install".');
  if (installedVersion !== version) return warn(`${installedVersion} is installed, and this is ${version}.`, REINSTALL);
  if (drift.length > 0)
    return fail(`${count(drift.length, 'part')} missing or changed; "tandem status" lists them.`, REINSTALL);
  return ok(`${version}, complete${kept.length > 0 ? ` but for ${count(kept.length, 'part')} of your own` : ''}`);
}

function checkPermissions(): Health | undefined {
  const home = tandemPath();
  if (!existsSync(home)) return undefined;
  const folders = [home, tandemPath('logs'), tandemPath('threads')].filter(existsSync);
  const fix = `Run: chmod -R u+rwX,go-rwx ${shellQuote(home)}`;
  try {
    for (const folder of folders) accessSync(folder, constants.W_OK);
  } catch {
    return fail(`Tandem cannot write in ${home}.`, fix);
  }
  const isOpen = process.platform !== 'win32' && statSync(home).mode & 0o077;
  return isOpen ? warn(`Other users can look into ${home}.`, fix) : ok('private and writable');
}

function checkHookFaults(): Health {
  const recent = readHookFaults().filter(({ ts }) => Date.now() - Date.parse(ts) < WEEK_MS);
  const last = recent.at(-1);
  if (!last) return ok('none in the last week');
  const fix = `Put that right, then delete ${tandemPath('run', 'hook-faults.jsonl')}.`;
  return warn(`${recent.length} in the last week. The latest, ${timeAgo(Date.parse(last.ts))}: ${last.message}`, fix);
}

function checkLastRow(): Health {
  if (readConfig().settings.improvementLoop === 'off') return ok('logging is off');
  const rowSchema = z.object({ ts: timeSchema });
  for (const { path } of listLogFiles().reverse()) {
    const rows = (readText(path) ?? '').split('\n').flatMap((line) => parseJsonAs(rowSchema, line) ?? []);
    if (rows.length > 0) return ok(timeAgo(rows.reduce((latest, { ts }) => Math.max(latest, Date.parse(ts)), 0)));
  }
  return ok(hasBridge() ? 'none yet; try /codex-review in Claude Code' : 'none yet');
}

function checkWatcher(): Health | undefined {
  const { state, activeWatches } = watcherStatus();
  const watches = count(activeWatches, 'active watch', 'active watches');
  const fix = 'Run "tandem watch service start".';
  if (state === 'dead') return fail(`It is dead, with ${watches}.`, fix);
  if (state === 'stopped') return warn(`It was stopped, with ${watches}.`, fix);
  return state === 'running' ? ok(`running, with ${watches}`) : undefined;
}

function checkHolds(): Health | undefined {
  const holds = describeHolds();
  return holds.length > 0 ? warn(holds.join(' '), 'Wait, or try one turn with --force.') : undefined;
}

/** A damaged config.json is the business of its own check. */
const hasBridge = (): boolean => !orUndefined(readConfig)?.settings.figuresOnly && !isForCodexAlone();
const isForCodexAlone = (): boolean => lacksClaude() && !missingAgents().includes('codex') && !isInstalled();

export const doctorChecks = (): Record<string, Check> => ({
  ...preflight(hasBridge),
  Config: checkConfig,
  'Set-up': checkSetup,
  'Managed settings': checkManaged,
  // The check of the set-up names a damaged record.
  ...(orUndefined(isInstalled) && { 'Claude settings': checkSettings, ...INSTALLED_COMMANDS }),
  'Hold hook': checkHoldHook,
  Permissions: checkPermissions,
  'Hook faults': checkHookFaults,
  Watcher: checkWatcher,
  Limits: checkHolds,
  'Last row': checkLastRow,
});
