import { expect, test } from 'vitest';
import * as z from 'zod/mini';
import { findSetting } from '../../src/config/keys.ts';
import { SETTINGS } from '../../src/config/list.ts';
import { nest, schemaOf, withSkillForms } from '../../src/config/table.ts';

test("one entry gives a nested default, a check, and a skill's form that has no default", () => {
  const table = { 'a.b.limit': { schema: z._default(z.int(), 3), help: '', perSkill: { name: 'limit' } } };
  const schema = schemaOf(nest(withSkillForms(table)), {});
  expect(schema.parse({ skills: { x: { limit: 5 }, y: {} }, a: { mine: 1 } })).toEqual({
    a: { b: { limit: 3 }, mine: 1 },
    skills: { x: { limit: 5 }, y: {} },
  });
  expect(schema.safeParse({ a: { b: { limit: 'many' } } }).success).toBe(false);
  expect(schema.safeParse({ skills: { x: { limit: 'many' } } }).success).toBe(false);
});

test("a skill's key finds the global setting's entry, and a group or an unknown key finds none", () => {
  expect(findSetting('skills.team:v1.2.effort')).toMatchObject({ skill: 'team:v1.2', trial: { unless: 'effort' } });
  for (const key of ['model.codex', 'skills.x', 'skills.x.lockSandbox', 'timeoutMs.x', 'constructor', '']) {
    expect(findSetting(key)).toBeUndefined();
  }
});

test('a trial varies no setting that grants rights or works through installed files', () => {
  const triable = Object.entries(SETTINGS).filter(([, { trial }]) => trial);
  expect(triable.length).toBeGreaterThan(0);
  for (const [key, { isInstalled }] of triable) {
    expect(key).not.toMatch(/sandbox|policy|allow|writable/i);
    expect(isInstalled).toBeUndefined();
  }
});

test('exactly the keys that end in Ms take a duration, as the manual says', () => {
  const keys = Object.keys(SETTINGS);
  expect(keys.filter((key) => SETTINGS[key].isDuration)).toEqual(keys.filter((key) => key.endsWith('Ms')));
});
