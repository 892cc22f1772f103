import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import type { JsonDocument } from '../../system/documents/json-document.ts';
import { isOlderHook, OLDER_TOOL } from '../../system/older-spellings.ts';
import { count } from '../../system/text.ts';
import { ALLOW_RULES } from '../desired/allow-rules.ts';
import { DENY_RULES, hookGroup, isTandemHook } from '../desired/hooks.ts';
import { currentProfile, settingsFile } from '../locations.ts';
import type { UndoNotes } from '../record.ts';
import type { Consent, HookResource, Planner, SetupStep } from '../resource.ts';
import { type PlannedEdit, planJsonFile, readUserJson } from './json-file.ts';
import { keepsOtherServer } from './server.ts';
import { editStatusLine } from './status-line.ts';

const hookSchema = z.looseObject({ command: z.optional(z.string()) });
const rulesSchema = z.optional(z.array(z.unknown()));
const groupSchema = z.looseObject({ hooks: z.array(hookSchema) });

/** Checks only the objects and arrays that Tandem adds to, and not the user's own entries in them. */
const settingsSchema = z.looseObject({
  hooks: z.optional(z.record(z.string(), z.array(z.unknown()))),
  permissions: z.optional(z.looseObject({ allow: rulesSchema, deny: rulesSchema })),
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

/** Tandem's rules look like the user's, so the notes list the ones that it added. It removes only those. */
function editRules(document: JsonDocument, list: 'allow' | 'deny', wanted: string[], notes: UndoNotes): PlannedEdit[] {
  const changes: PlannedEdit[] = [];
  const own = notes[`${list}Rules`];
  const positionOf = (rule: string): number => settingsOf(document).permissions?.[list]?.lastIndexOf(rule) ?? -1;
  for (const rule of own.filter((rule) => !wanted.includes(rule) && positionOf(rule) >= 0)) {
    document.remove(['permissions', list, positionOf(rule)]);
    changes.push({ action: 'remove', detail: `${list} rule ${rule}` });
  }
  const added = wanted.filter((rule) => positionOf(rule) < 0);
  for (const rule of added) {
    document.add(['permissions', list, -1], rule);
    changes.push({ action: 'add', detail: `${list} rule ${rule}` });
  }
  notes[`${list}Rules`] = wanted.filter((rule) => added.includes(rule) || own.includes(rule));
  return changes;
}

/**
 * Tandem's hooks in a file that the install record does not know mean that the record was lost, and with it who added
 * each rule. Either guess must not widen rights: allow rules count as Tandem's, and deny rules are reported and kept.
 */
function recoverRules(document: JsonDocument, wantedDenials: string[], notes: UndoNotes): PlannedEdit[] {
  const settings = settingsOf(document);
  if (!hooksIn(settings).some(({ command }) => isTandemHook(command))) return [];
  notes.allowRules = [...ALLOW_RULES];
  return DENY_RULES.filter((rule) => settings.permissions?.deny?.includes(rule) && !wantedDenials.includes(rule)).map(
    (rule) => ({ action: 'keep', detail: `deny rule ${rule}, which blocks Codex; remove it unless it is yours` }),
  );
}

export const planSettings: Planner = ({ hooks = [], allow = [], deny = [], hasStatusLine = false }, record, consent) =>
  record.profiles.flatMap((profile) => {
    const path = settingsFile(profile);
    const isRecorded = path in record.editedJson;
    // A rule names a server's tools by the server's name, so it would approve the other server's.
    const allowed = keepsOtherServer(profile, consent) ? [] : allow;
    return planJsonFile(path, settingsSchema, record, (document, notes) => [
      ...(isRecorded ? [] : recoverRules(document, deny, notes)),
      ...editHooks(document, hooks, consent),
      ...editRules(document, 'deny', deny, notes),
      ...editRules(document, 'allow', allowed, notes),
      ...editStatusLine(document, hasStatusLine, notes),
    ]);
  });

/** What to tell the user, if these steps let Claude Code do more without asking. */
export function allowRuleNotices(steps: SetupStep[]): string[] {
  const added = ALLOW_RULES.filter((rule) =>
    steps.some(({ action, detail }) => action === 'add' && detail === `allow rule ${rule}`),
  );
  if (added.length === 0) return [];
  const lines = [
    `With ${count(added.length, 'new allow rule')}, Claude Code checks on Codex's work without asking.`,
    'The allowed tools start no turn and write no file in your workspace.',
    'To go without the rules, run "tandem reconfigure --allow-rules=off".',
  ];
  return [lines.join('\n')];
}
