// What one entry of the table of settings holds, and how such a table becomes a nested schema and its type.
import * as z from 'zod/mini';
import type { AgentName } from '../system/vocabulary.ts';

export interface Setting {
  /** The values that it takes, and its default. */
  schema: z.ZodMiniType;
  /** Markdown for docs/settings.md. */
  help: string;
  /** What single values mean, for that page and for the installer's questions. */
  hints?: Record<string, string>;
  /** What holds while a setting without a default is left out. */
  unset?: string;
  /** It is in milliseconds, and is typed and shown as `90s` or `30m`. */
  isDuration?: true;
  /** One skill can have its own value, as `skills.NAME.<name>`. That has the same schema unless one is given here. */
  perSkill?: { name: string; schema?: z.ZodMiniType };
  /** It works through the hooks and skills that Tandem installs, so it also reaches turns that Tandem does not run. */
  isInstalled?: true;
  /** A verdict on its global value counts only this agent's turns. */
  agent?: AgentName;
  /** A thread keeps the value that it began with, which the log has in this column. */
  keptAs?: 'model' | 'effort';
  /** Its value is a number of turns at the start of each thread, which it does not affect. */
  sparesFirstTurns?: true;
  /** A trial may vary it, except on a call that passes the argument `unless`. Never for a setting that grants rights. */
  trial?: { unless?: 'model' | 'effort' | 'timeoutMs' };
}

/** By dotted key. A part `*` stands for any name that the user gives, such as a model's. */
export type SettingsTable = Record<string, Setting>;

type FirstPart<Key> = Key extends `${infer First}.${string}` ? First : Key;
type Below<Table, Group> = {
  [Key in keyof Table as Key extends `${Group & string}.${infer Rest}` ? Rest : never]: Table[Key];
};
type Output<Entry> = Entry extends { schema: infer Schema } ? z.output<Schema> : never;

/** The values of a table as nested objects: the entry `a.b` gives `{ a: { b: value } }`. */
export type Values<Table> =
  '*' extends FirstPart<keyof Table>
    ? Record<string, Values<Below<Table, '*'>>>
    : {
        [Name in FirstPart<keyof Table> & string]: Name extends keyof Table
          ? Output<Table[Name]>
          : Values<Below<Table, Name>>;
      };

/** The values that one skill can have of its own, by the name in each entry's `perSkill`. */
export type SkillValues<Table> = {
  [Key in keyof Table as Table[Key] extends { perSkill: { name: infer Name extends string } }
    ? Name
    : never]?: Table[Key] extends { perSkill: { schema: infer Own } } ? z.output<Own> : Output<Table[Key]>;
};

/** The schema of a value that is present: without its default, and without any step that renames it first. */
export function baseSchema(schema: z.core.$ZodType): z.core.$ZodTypes {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if (def.type === 'pipe') return baseSchema(def.out);
  return 'innerType' in def ? baseSchema(def.innerType) : (schema as z.core.$ZodTypes);
}

/** The table with one more entry, `skills.*.<name>`, for each setting that a skill can have of its own. */
export function withSkillForms(table: SettingsTable): SettingsTable {
  const all = { ...table };
  for (const setting of Object.values(table)) {
    if (!setting.perSkill) continue;
    const { name, schema = baseSchema(setting.schema) } = setting.perSkill;
    // A verdict on a skill's own value counts all of that skill's turns, whichever agent ran them.
    all[`skills.*.${name}`] = { ...setting, schema: z.optional(schema), agent: undefined };
  }
  return all;
}

export type SettingGroup = Map<string, Setting | SettingGroup>;

export function nest(table: SettingsTable): SettingGroup {
  const root: SettingGroup = new Map();
  for (const [key, setting] of Object.entries(table)) {
    const path = key.split('.');
    let group = root;
    for (const name of path.slice(0, -1)) {
      if (!group.has(name)) group.set(name, new Map());
      group = group.get(name) as SettingGroup;
    }
    group.set(path.at(-1) ?? key, setting);
  }
  return root;
}

/** A group may be left out as a whole, and keeps keys that we do not know. `names` checks each group's `*`. */
export function schemaOf(
  node: Setting | SettingGroup,
  names: Record<string, z.ZodMiniString>,
  groupName = '',
): z.ZodMiniType {
  if (!(node instanceof Map)) return node.schema;
  const shape = Object.fromEntries([...node].map(([name, child]) => [name, schemaOf(child, names, name)]));
  return z.prefault(shape['*'] ? z.record(names[groupName] ?? z.string(), shape['*']) : z.looseObject(shape), {});
}
