import type { Choices } from '../../config/choices.ts';
import { launcherCommand, launcherFile, shellPath, skillFile, subagentFile } from '../locations.ts';
import type { Resource } from '../resource.ts';
import { hookCommands, settingsEntries } from './hooks.ts';
import { launchers, type Programs } from './launcher.ts';
import { type NamedText, skillTexts, subagentTexts } from './skills.ts';

const asFiles = (texts: NamedText[], pathOf: (name: string) => string): Resource[] =>
  texts.map(({ name, content }) => ({ kind: 'file', path: pathOf(name), content }));

/** Everything that should be on the machine for these choices. */
export function desiredState(choices: Choices, programs: Programs): Resource[] {
  const naming = { tandem: shellPath(launcherFile()), toolPrefix: 'mcp__codex__', subagentPrefix: '' };
  return [
    { kind: 'runtime' },
    ...launchers(programs),
    ...asFiles(skillTexts(choices, naming), skillFile),
    ...asFiles(subagentTexts(choices, naming), subagentFile),
    ...settingsEntries(choices, hookCommands(naming.tandem)),
    { kind: 'server', ...launcherCommand('mcp') },
  ];
}
