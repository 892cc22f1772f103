import type { Settings } from '../../config/settings.ts';
import { launcherCommand, launcherFile, shellPath, skillFile, subagentFile } from '../locations.ts';
import type { InstallRecord } from '../record.ts';
import type { Resource } from '../resource.ts';
import { allowRules } from './allow-rules.ts';
import { autostart } from './autostart.ts';
import { holdHooks, inCodex } from './codex.ts';
import { hookCommands, settingsEntries } from './hooks.ts';
import { launchers } from './launcher.ts';
import { type NamedText, skillTexts, subagentTexts } from './skills.ts';

/** Hooks, rules and the server go into every profile. */
function inClaude(settings: Settings, record: InstallRecord): Resource[] {
  const naming = { tandem: shellPath(launcherFile()), toolPrefix: 'mcp__codex__', subagentPrefix: '' };
  const entries = settingsEntries(settings, hookCommands(naming.tandem));
  if (settings.figuresOnly) return entries;
  const asFiles = (texts: NamedText[], pathOf: typeof skillFile): Resource[] =>
    record.profiles.flatMap((profile) =>
      texts.map(({ name, content }) => ({ kind: 'file', path: pathOf(profile, name), content })),
    );
  return [
    ...asFiles(skillTexts(settings, naming), skillFile),
    ...asFiles(subagentTexts(settings, naming), subagentFile),
    ...entries,
    ...allowRules(settings),
    { kind: 'server', ...launcherCommand('mcp') },
  ];
}

/** Everything that should be on the machine for these settings. */
export function desiredState(settings: Settings, record: InstallRecord): Resource[] {
  return [
    { kind: 'runtime' },
    ...launchers(record),
    ...autostart(settings, record),
    ...(settings.target === 'codex' ? [] : inClaude(settings, record)),
    ...(settings.target === 'claude' || settings.figuresOnly ? [] : inCodex(record, settings)),
    ...holdHooks(record, settings),
  ];
}

/** The hook that holds Codex's polls and what it needs to run, for a user who wants nothing else. */
export function hookAlone(settings: Settings, record: InstallRecord): Resource[] {
  const hooks = holdHooks(record, settings);
  return hooks.length > 0 ? [{ kind: 'runtime' }, ...launchers(record), ...hooks] : [];
}
