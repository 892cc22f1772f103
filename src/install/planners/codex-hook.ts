// The hook that holds Codex's polls: an entry in hooks.json, and the trust in config.toml without which Codex skips it.
import { hash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import type { JsonDocument } from '../../system/documents/json-document.ts';
import { isTree, parseSettings, readSettings, valueIn } from '../../system/documents/settings-document.ts';
import { withoutTable, withTable } from '../../system/documents/toml.ts';
import { readExactly } from '../../system/documents/user-file.ts';
import { UserError } from '../../system/errors.ts';
import { collect, ifExists, readText } from '../../system/files.ts';
import { codexPath } from '../../system/home.ts';
import { HOLD_EVENT, holdHook, isHoldHook } from '../desired/codex.ts';
import type { Planner } from '../resource.ts';
import { planCodexConfig, type TomlEdit } from './codex-config.ts';
import { type PlannedEdit, planJsonFile, readUserJson } from './json-file.ts';

const NAME = `${HOLD_EVENT} hook`;
/** Codex's spelling of the event in the key and the hash of a trusted hook. */
const EVENT_KEY = 'pre_model_request';
const STATE = ['hooks', 'state'];

const groupSchema = z.looseObject({ hooks: z.array(z.looseObject({ command: z.optional(z.string()) })) });
const hooksSchema = z.looseObject({
  hooks: z.optional(z.looseObject({ [HOLD_EVENT]: z.optional(z.array(groupSchema)) })),
});
type Hooks = z.infer<typeof hooksSchema> | undefined;

/** Where Tandem's hook is, or where it would be added: last, since Codex knows each trusted hook by its place. */
function placeIn(file: Hooks) {
  const groups = file?.hooks?.[HOLD_EVENT] ?? [];
  for (const [group, { hooks }] of groups.entries()) {
    const index = hooks.findIndex(({ command }) => isHoldHook(command ?? ''));
    if (index >= 0)
      return { group, index, found: hooks[index], isLast: group === groups.length - 1 && hooks.length === 1 };
  }
  return { group: groups.length, index: 0 };
}

function editHooks(document: JsonDocument, isWanted: boolean): PlannedEdit[] {
  const { group, index, found, isLast } = placeIn(hooksSchema.parse(document.valueAt([])));
  const path = ['hooks', HOLD_EVENT, group];
  if (isDeepStrictEqual(found, isWanted ? holdHook() : undefined)) return [];
  if (!found) document.add(['hooks', HOLD_EVENT, -1], { hooks: [holdHook()] });
  else if (isWanted) document.replace([...path, 'hooks', index], holdHook());
  // An emptied group stays where the user's hooks follow it, so that they keep their places and their trust.
  else if (!isLast && !document.textAt([...path, 'hooks', 1])) document.replace([...path, 'hooks'], []);
  else document.remove(isLast ? path : [...path, 'hooks', index]);
  return [{ action: found ? (isWanted ? 'update' : 'remove') : 'add', detail: NAME }];
}

/** Codex hashes the hook as JSON with sorted keys. `doctor` asks Codex whether it agrees. */
function trustedHash(): string {
  const { command, statusMessage, timeout, type } = holdHook();
  const hook = { event_name: EVENT_KEY, hooks: [{ async: false, command, statusMessage, timeout, type }] };
  return `sha256:${hash('sha256', JSON.stringify(hook))}`;
}

/** Codex resolves links in its home's path only when CODEX_HOME names it, so both spellings are trusted. */
function trustKeys(home: string): string[] {
  const { group, index } = placeIn(readUserJson(join(home, 'hooks.json'), hooksSchema));
  const homes = new Set([home, ifExists(() => realpathSync(home)) ?? home]);
  return [...homes].map((folder) => `${join(folder, 'hooks.json')}:${EVENT_KEY}:${group}:${index}`);
}

function trustedIn(config: unknown): string[] {
  const state = valueIn(config, STATE);
  const keys = isTree(state) ? Object.keys(state) : [];
  return keys.filter((key) => valueIn(state, [key, 'trusted_hash']) === trustedHash());
}

const trustsHoldHook = (path: string): boolean => trustedIn(readSettings(path, 'toml')).length > 0;

function editTrust(file: string, isWanted: boolean): TomlEdit {
  const trusted = (text: string): string[] => trustedIn(parseSettings({ file, syntax: 'toml', text })).sort();
  const before = readExactly(file) ?? '';
  const [found, wanted] = [trusted(before), isWanted ? trustKeys(dirname(file)).sort() : []];
  if (isDeepStrictEqual(found, wanted)) return {};
  const cleared = [...wanted, ...found].reduceRight((text, key) => withoutTable(text, [...STATE, key]), before);
  const text = wanted.reduce((text, key) => withTable(text, [...STATE, key], { trusted_hash: trustedHash() }), cleared);
  if (!isDeepStrictEqual(collect([text], trusted).items[0], wanted)) {
    throw new UserError(
      `${file} defines hooks.state inline, which Tandem does not edit.`,
      'Nothing was changed; write each entry as a table, [hooks.state."KEY"].',
    );
  }
  return {
    text,
    change: { action: isWanted ? (found.length > 0 ? 'update' : 'add') : 'remove', detail: `trust in the ${NAME}` },
  };
}

export const planCodexHook: Planner = ({ heldHomes: wanted = [] }, record) => {
  const homes = new Set([...wanted, ...Object.keys(record.codexConfigs).map(dirname), codexPath()]);
  return [...homes].flatMap((home) => {
    const [hooks, config, isWanted] = [join(home, 'hooks.json'), join(home, 'config.toml'), wanted.includes(home)];
    // A file that neither has nor needs Tandem's part is not checked, so an error in it cannot stop an install.
    const hasHook = readText(hooks)?.includes(holdHook().statusMessage);
    return [
      ...(isWanted || hasHook ? planJsonFile(hooks, hooksSchema, record, (file) => editHooks(file, isWanted)) : []),
      ...(isWanted || trustsHoldHook(config) ? planCodexConfig(config, () => editTrust(config, isWanted)) : []),
    ];
  });
};
