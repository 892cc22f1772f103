import { SETTINGS } from '../../src/config/settings.ts';
import { baseSchema, type Setting } from '../../src/config/table.ts';
import { formatDuration } from '../../src/system/time.ts';
import { code, table } from './markdown.ts';

function defaultOf({ schema, unset = 'none', isDuration }: Setting): string {
  const value = schema.parse(undefined);
  if (value === undefined || String(value) === '') return unset;
  return code(isDuration ? formatDuration(Number(value)) : value);
}

function meaningOf({ schema, help, hints = {} }: Setting): string {
  const { def } = baseSchema(schema)._zod;
  const item = def.type === 'array' ? baseSchema(def.element)._zod.def : def;
  const values = Object.keys(item.type === 'enum' ? item.entries : hints);
  const listed = values.map((value) => code(value) + (hints[value] ? ` (${hints[value]})` : ''));
  return listed.length > 0 ? `${help}: ${listed.join(', ')}` : help;
}

export function settingReference(): string {
  const rows = Object.entries<Setting>(SETTINGS).map(([key, setting]) => [
    code(key.replace('*', 'NAME')),
    defaultOf(setting),
    meaningOf(setting),
    setting.perSkill ? code(setting.perSkill.name) : '',
    setting.trial ? 'yes' : '',
  ]);
  return table(['Key', 'Default', 'Meaning', 'For one skill', 'Trial'], rows);
}
