import { readFileSync } from 'node:fs';
import { packagePath } from '../../system/package.ts';

export type TemplateValues = Record<string, string | boolean | undefined>;

const PARTIAL = /\{\{> ([\w-]+)\}\}\n/g;
const SECTION = /\{\{([#^])(\w+)\}\}\n?(.*?)\{\{\/\2\}\}(?:(?<=\n\{\{\/\w+\}\})\n)?/gs;

const readAsset = (name: string): string => readFileSync(packagePath('assets', name), 'utf8').replaceAll('\r\n', '\n');

function chooseSections(text: string, values: TemplateValues): string {
  return text.replace(SECTION, (_, sign: string, name: string, body: string) =>
    Boolean(values[name]) === (sign === '#') ? chooseSections(body, values) : '',
  );
}

/** Fills in a file under `assets/`: `{{value}}`, `{{#if}}…{{/if}}`, `{{^unless}}…{{/unless}}` and `{{> partial}}`. */
export function renderAsset(name: string, values: TemplateValues): string {
  const whole = readAsset(name).replace(PARTIAL, (_, partial: string) => readAsset(`partials/${partial}.md`));
  return chooseSections(whole, values).replace(/\{\{(\w+)\}\}/g, (tag, key: string) => String(values[key] ?? tag));
}
