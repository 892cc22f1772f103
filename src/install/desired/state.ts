import type { Settings } from '../../config/settings.ts';
import { launcherCommand, launcherFile, shellPath, skillFile, subagentFile } from '../locations.ts';
import type { InstallRecord } from '../record.ts';
import type { Desired, FileResource } from '../resource.ts';
import { allowRules } from './allow-rules.ts';
import { autostart } from './autostart.ts';
import { heldHomes, inCodex } from './codex.ts';
import { hookCommands, settingsEntries } from './hooks.ts';
import { launchers } from './launcher.ts';
import { type NamedText, skillTexts, subagentTexts } from './skills.ts';

/** Hooks, rules and the server go into every profile. */
function inClaude(settings: Settings, record: InstallRecord): Desired {
  const naming = { tandem: shellPath(launcherFile()), toolPrefix: 'mcp__codex__', subagentPrefix: '' };
  const entries = settingsEntries(settings, hookCommands(naming.tandem));
  if (settings.figuresOnly) return entries;
  const asFiles = (texts: NamedText[], pathOf: typeof skillFile): FileResource[] =>
    record.profiles.flatMap((profile) => texts.map(({ name, content }) => ({ path: pathOf(profile, name), content })));
  const files = [
    ...asFiles(skillTexts(settings, naming), skillFile),
    ...asFiles(subagentTexts(settings, naming), subagentFile),
  ];
  return { ...entries, files, allow: allowRules(settings), server: launcherCommand('mcp') };
}

/** Everything that should be on the machine for these settings. */
export function desiredState(settings: Settings, record: InstallRecord): Desired & { files: FileResource[] } {
  const claude = settings.target === 'codex' ? {} : inClaude(settings, record);
  const codex = settings.target === 'claude' || settings.figuresOnly ? {} : inCodex(record, settings);
  const files = [launchers(record), autostart(settings, record), claude.files ?? [], codex.files ?? []].flat();
  return { ...claude, ...codex, files, hasRuntime: true, heldHomes: heldHomes(record, settings) };
}

/** The hook that holds Codex's polls and what it needs to run, for a user who wants nothing else. */
export function hookAlone(settings: Settings, record: InstallRecord): Desired {
  const homes = heldHomes(record, settings);
  return homes.length > 0 ? { hasRuntime: true, files: launchers(record), heldHomes: homes } : {};
}
