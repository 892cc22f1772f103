import { readFileSync } from 'node:fs';
import Mustache from 'mustache';
import { packagePath } from '../../system/package.ts';

export type TemplateValues = Record<string, string | boolean | undefined>;

const readAsset = (name: string): string => readFileSync(packagePath('assets', name), 'utf8').replaceAll('\r\n', '\n');

const writer = new Mustache.Writer();
// The assets are not HTML, so nothing is escaped. A tag without a value stays, as `{{variable}}` must in one skill.
writer.escapedValue = ([, name = ''], context) => String(context.lookup(name) ?? `{{${name}}}`);

/** Fills in a Mustache template under `assets/`. Its partials are in `assets/partials/`. */
export function renderAsset(name: string, values: TemplateValues): string {
  return writer.render(readAsset(name), values, (partial) => readAsset(`partials/${partial}.md`));
}
