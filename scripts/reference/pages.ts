import { readFileSync } from 'node:fs';
import { packagePath } from '../../src/system/package.ts';
import { commandReference } from './commands.ts';
import { ruleReference } from './rules.ts';
import { settingReference } from './settings.ts';
import { toolReference } from './tools.ts';

/** What fills the marked part of each of these pages in `docs/`. */
export const REFERENCES: Record<string, () => string | Promise<string>> = {
  'commands.md': commandReference,
  'tools.md': toolReference,
  'settings.md': settingReference,
  'rules.md': ruleReference,
};

/** The page as it is on disk, and with its marked part written afresh from the definitions. */
export async function renderPage(name: string): Promise<{ path: string; saved: string; fresh: string }> {
  const path = packagePath('docs', name);
  const saved = readFileSync(path, 'utf8');
  const [, before, after] =
    saved.match(/^(.*<!-- "npm run docs"[^\n]*\n).*(<!-- end of the generated part -->.*)$/s) ?? [];
  if (!before) throw new Error(`docs/${name} has lost the comments that mark its generated part.`);
  return { path, saved, fresh: `${before}\n${await REFERENCES[name]?.()}\n\n${after}` };
}
