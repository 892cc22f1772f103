import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import type { JsonDocument } from '../../system/documents/json-document.ts';
import { isOlderHook, OLDER_TOOL } from '../../system/older-spellings.ts';
import { DENY_RULES, hookGroup, isTandemHook } from '../desired/hooks.ts';
import { currentProfile, settingsFile } from '../locations.ts';
import type { UndoNotes } from '../record.ts';
import { type Consent, type HookResource, ofKind, type Planner } from '../resource.ts';
import { type PlannedEdit, planJsonFile, readUserJson } from './json-file.ts';

const hookSchema = z.looseObject({ command: z.optional(z.string()) });
const groupSchema = z.looseObject({ hooks: z.array(hookSchema) });

/** Checks only the objects and arrays that Tandem adds to, and not the user's own entries in them. */
const settingsSchema = z.looseObject({
  hooks: z.optional(z.record(z.string(), z.array(z.unknown()))),
  permissions: z.optional(z.looseObject({ deny: z.optional(z.array(z.unknown())) })),
});

const settingsOf = (document: JsonDocument) => settingsSchema.parse(document.valueAt([]));

/** Last first, so that removing one does not move the others. */
function hooksIn(settings: z.infer<typeof settingsSchema> | undefined) {
  return Object.entries(settings?.hooks ?? {})
    .flatMap(([event, groups]) =>
      groups.flatMap((entry, position) => {
        const group = groupSchema.safeParse(entry).data;
        return (group?.hooks ?? []).map((hook, index) => ({
          event,
          hook,
          command: hook.command ?? '',
          alone: { ...group, hooks: [hook] },
          path: ['hooks', event, position],
          index,
        }));
      }),
    )
    .reverse();
}

export function registeredHooks(): { event: string; command: string }[] {
  return hooksIn(readUserJson(settingsFile(currentProfile()), settingsSchema));
}

function editHooks(document: JsonDocument, wanted: HookResource[], { supersededHooks }: Consent): PlannedEdit[] {
  const changes: PlannedEdit[] = [];
  const missing = new Set(wanted);
  for (const { event, hook: entry, command, alone, path, index } of hooksIn(settingsOf(document))) {
    const isOurs = isTandemHook(command);
    if (!isOurs && !(supersededHooks && isOlderHook(entry))) continue;
    const match = [...missing].find((hook) => hook.event === event && isDeepStrictEqual(hookGroup(hook), alone));
    if (match && missing.delete(match)) continue;
    const sharesGroup = document.textAt([...path, 'hooks', 1]) !== undefined;
    document.remove(sharesGroup ? [...path, 'hooks', index] : path);
    changes.push({ action: 'remove', detail: `${isOurs ? '' : `${OLDER_TOOL}'s `}${event} hook` });
  }
  for (const hook of missing) {
    document.add(['hooks', hook.event, -1], hookGroup(hook));
    changes.push({ action: 'add', detail: `${hook.event} hook` });
  }
  return changes;
}

/** Tandem's deny rules look like the user's, so the notes list the ones that it added. It removes only those. */
function editDenyRules(document: JsonDocument, wanted: string[], notes: UndoNotes): PlannedEdit[] {
  const changes: PlannedEdit[] = [];
  const positionOf = (rule: string): number => settingsOf(document).permissions?.deny?.lastIndexOf(rule) ?? -1;
  for (const rule of notes.denyRules.filter((rule) => !wanted.includes(rule) && positionOf(rule) >= 0)) {
    document.remove(['permissions', 'deny', positionOf(rule)]);
    changes.push({ action: 'remove', detail: `deny rule ${rule}` });
  }
  const added = wanted.filter((rule) => positionOf(rule) < 0);
  for (const rule of added) {
    document.add(['permissions', 'deny', -1], rule);
    changes.push({ action: 'add', detail: `deny rule ${rule}` });
  }
  notes.denyRules = wanted.filter((rule) => added.includes(rule) || notes.denyRules.includes(rule));
  return changes;
}

/** If the install record was lost, Tandem cannot tell who added these deny rules, so it reports and keeps them. */
function orphanedRules(document: JsonDocument, wanted: string[]): PlannedEdit[] {
  const settings = settingsOf(document);
  if (!hooksIn(settings).some(({ command }) => isTandemHook(command))) return [];
  return DENY_RULES.filter((rule) => settings.permissions?.deny?.includes(rule) && !wanted.includes(rule)).map(
    (rule) => ({ action: 'keep', detail: `deny rule ${rule}, which blocks Codex; remove it unless it is yours` }),
  );
}

export const planSettings: Planner = (resources, record, consent) => {
  const rules = ofKind(resources, 'deny-rule').map(({ rule }) => rule);
  return record.profiles
    .map(settingsFile)
    .flatMap((path) =>
      planJsonFile(path, settingsSchema, record, (document, notes) => [
        ...(record.editedJson[path] ? [] : orphanedRules(document, rules)),
        ...editHooks(document, ofKind(resources, 'hook'), consent),
        ...editDenyRules(document, rules, notes),
      ]),
    );
};
