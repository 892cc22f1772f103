import { SETTINGS } from '../../src/config/list.ts';
import { baseSchema, type Setting } from '../../src/config/table.ts';
import { formatDuration } from '../../src/system/time.ts';
import { code } from './markdown.ts';

function defaultOf({ schema, unset = 'none', isDuration }: Setting): string {
  const value = schema.parse(undefined);
  if (value === undefined || String(value) === '') return unset;
  return code(isDuration ? formatDuration(Number(value)) : value);
}

function valuesOf({ schema, hints = {} }: Setting): string[] {
  const { def } = baseSchema(schema)._zod;
  // The hints of a switch only repeat its help.
  if (def.type === 'boolean') return [];
  const item = def.type === 'array' ? baseSchema(def.element)._zod.def : def;
  const values = Object.keys(item.type === 'enum' ? item.entries : hints);
  const isPlain = values.length > 0 && values.every((value) => !hints[value]);
  if (isPlain) return [code(values.join('|'))];
  return values.map((value) => code(value) + (hints[value] ? ` (${hints[value]})` : ''));
}

function entry([key, setting]: [string, Setting]): string {
  const meaning = [setting.help, valuesOf(setting).join(', ')].filter(Boolean).join(': ');
  const isSwitch = setting.perSkill?.schema?._zod.def.type === 'boolean';
  const perSkill =
    setting.perSkill &&
    ` For one skill, set ${code(`skills.NAME.${setting.perSkill.name}`)}${isSwitch ? ' to `on` or `off`' : ''}.`;
  return `- **${code(key.replace('*', 'NAME'))}** (${defaultOf(setting)}). ${meaning}.${perSkill ?? ''}`;
}

export const settingReference = (): string => Object.entries<Setting>(SETTINGS).map(entry).join('\n');
