import { UserError } from '../system/errors.ts';
import { collect } from '../system/files.ts';
import { SETTINGS, type SettingKey } from './list.ts';
import { SETTING_TREE } from './settings.ts';
import type { Setting, SettingGroup } from './table.ts';

type Tree = Record<string, unknown>;

/** Finds the setting or the group that a dotted key names, and refuses a key that names neither. */
export function locate(key: string): { path: string[]; node: Setting | SettingGroup } {
  const rest = key.split('.');
  const path: string[] = [];
  let node: Setting | SettingGroup = SETTING_TREE;
  while (rest.length > 0) {
    const group: SettingGroup = node instanceof Map ? node : new Map();
    const takesAnyName: boolean = group.has('*') && rest[0] !== '__proto__';
    // A skill's or model's name can have dots of its own; only the last part is the setting.
    const name: string = rest.splice(0, takesAnyName ? Math.max(1, rest.length - 1) : 1).join('.');
    const next: Setting | SettingGroup | undefined = group.get(takesAnyName ? '*' : name);
    if (!next) {
      const known = [...group.keys()].flatMap((other) => (other === '*' ? [] : [...path, other].join('.')));
      throw new UserError(`There is no setting "${key}".`, `Use ${known.join(', ') || path.join('.')}.`);
    }
    path.push(name);
    node = next;
  }
  return { path, node };
}

/** The table's entry for a key, and the skill if the key is one skill's own. Undefined for any other text. */
export function findSetting(key: string): (Setting & { skill?: string }) | undefined {
  const [found] = collect([key], locate).items;
  if (!found || found.node instanceof Map) return undefined;
  return { ...found.node, skill: found.path[0] === 'skills' ? found.path[1] : undefined };
}

/** The key of the skill's own form of a setting. It is the global key if there is no skill, or no such form. */
export function keyForSkill(key: SettingKey, skill: string | null): string {
  const { perSkill }: Setting = SETTINGS[key];
  return skill !== null && perSkill ? `skills.${skill}.${perSkill.name}` : key;
}

const isTree = (value: unknown): value is Tree => typeof value === 'object' && value !== null;
const child = (tree: unknown, name: string): unknown =>
  isTree(tree) && Object.hasOwn(tree, name) ? tree[name] : undefined;

export function valueAt(settings: object, key: string): unknown {
  return locate(key).path.reduce<unknown>(child, settings);
}

function replaced(tree: unknown, [name, ...rest]: string[], value: unknown): unknown {
  if (name === undefined) return value;
  const entries = Object.entries({ ...(isTree(tree) && tree), [name]: replaced(child(tree, name), rest, value) });
  const kept = entries.filter(([, entry]) => entry !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** A copy with one key set. `undefined` removes the key, and any group that this leaves empty. */
export function withValue(settings: Tree, key: string, value: unknown): Tree {
  return (replaced(settings, locate(key).path, value) ?? {}) as Tree;
}
