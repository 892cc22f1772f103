import type * as z from 'zod/mini';
import { UserError } from '../system/errors.ts';
import { choicesSchema } from './choices.ts';

type Tree = Record<string, unknown>;

export interface Setting {
  path: string[];
  schema: z.core.$ZodTypes;
}

function unwrap(schema: z.core.$ZodType): z.core.$ZodTypes {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  return 'innerType' in def ? unwrap(def.innerType) : (schema as z.core.$ZodTypes);
}

/** Finds a dotted key in the schema, and refuses one that is not there. */
export function findSetting(key: string): Setting {
  const rest = key.split('.');
  const path: string[] = [];
  let schema = unwrap(choicesSchema);
  while (rest.length > 0) {
    const { def } = schema._zod;
    const shape = def.type === 'object' ? def.shape : {};
    const name = rest[0] ?? '';
    const field = Object.hasOwn(shape, name) ? shape[name] : undefined;
    if (def.type === 'record' && name !== '__proto__') {
      // A skill's or model's name can have dots of its own; only the last part is the setting.
      path.push(rest.splice(0, Math.max(1, rest.length - 1)).join('.'));
      schema = unwrap(def.valueType);
    } else if (field) {
      path.push(...rest.splice(0, 1));
      schema = unwrap(field);
    } else {
      const known = Object.keys(shape).map((name) => [...path, name].join('.'));
      throw new UserError(`There is no setting "${key}".`, `Use ${known.join(', ') || path.join('.')}.`);
    }
  }
  return { path, schema };
}

const isTree = (value: unknown): value is Tree => typeof value === 'object' && value !== null;
const child = (tree: unknown, name: string): unknown =>
  isTree(tree) && Object.hasOwn(tree, name) ? tree[name] : undefined;

export function valueAt(choices: object, key: string): unknown {
  return findSetting(key).path.reduce<unknown>(child, choices);
}

function replaced(tree: unknown, [name, ...rest]: string[], value: unknown): unknown {
  if (name === undefined) return value;
  const entries = Object.entries({ ...(isTree(tree) && tree), [name]: replaced(child(tree, name), rest, value) });
  const kept = entries.filter(([, entry]) => entry !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** A copy with one key set. `undefined` removes the key, and any group that this leaves empty. */
export function withValue(choices: Tree, key: string, value: unknown): Tree {
  return (replaced(choices, findSetting(key).path, value) ?? {}) as Tree;
}
