import * as z from 'zod/mini';
import { textEditSchema } from '../system/documents/text-edit.ts';
import { truncate } from '../system/text.ts';
import { formatDuration } from '../system/time.ts';
import { AGENT_LABELS, AGENTS } from '../system/vocabulary.ts';
import { findSetting } from './keys.ts';

/** Null means that the value is not set, or that the routine does not exist. */
const values = { from: z._default(z.unknown(), null), to: z._default(z.unknown(), null) };

/** What an apply notes of an agent's file, so that the undo gives back the same bytes. */
const undoNotes = {
  file: z.optional(z.string()),
  textEdit: z.optional(textEditSchema),
  // These tell what there was before any of the advice in force, since that can be undone in any order.
  isNewFile: z.optional(z.boolean()),
  /** The file's text, if that was only white space. */
  blankText: z.optional(z.string()),
  /** The object that holds the key was there, and empty. */
  keepsParent: z.optional(z.boolean()),
  /** The list was there, and empty. */
  keepsList: z.optional(z.boolean()),
  /** The project had no folder for the file. */
  isNewFolder: z.optional(z.boolean()),
};

/** One edit, as data. Preview, apply and undo work on these alone, whichever rule made them. */
export const changeSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('setting'), key: z.string(), ...values }),
  z.object({
    kind: z.literal('thread'),
    threadId: z.string(),
    field: z.enum(['status', 'fallbackStrategy']),
    ...values,
  }),
  z.object({ kind: z.literal('routine'), name: z.string(), ...values }),
  /** A key of Codex's config.toml or of Claude Code's settings.json. */
  z.object({
    kind: z.literal('agent'),
    agent: z.enum(AGENTS),
    /** An absolute folder. The change is then made in that project's personal settings, and not in the user's. */
    project: z.optional(z.string()),
    path: z.array(z.string()),
    /** The key holds a list, and the values are one element of it, or null while the list lacks that. */
    isElement: z.optional(z.boolean()),
    ...values,
    ...undoNotes,
  }),
  /** A sentence at the end of the user's standing instructions. The user's own text is never part of the change. */
  z.object({
    kind: z.literal('instruction'),
    agent: z.enum(AGENTS),
    from: z.nullable(z.string()),
    to: z.nullable(z.string()),
    ...undoNotes,
  }),
]);

export type Change = z.infer<typeof changeSchema>;

/** A change of an agent's own settings. */
export type AgentChange = Extract<Change, { kind: 'agent' | 'instruction' }>;

export const isAgentChange = (change: Change): change is AgentChange =>
  change.kind === 'agent' || change.kind === 'instruction';

/** The key that the change edits in the agent's file. */
export const keyPathOf = (change: AgentChange): string[] =>
  change.kind === 'agent' ? change.path : ['developer_instructions'];

const AGENT_FILES = { codex: "Codex's config.toml", claude: "Claude Code's settings.json" };

export const projectOf = (change: AgentChange): string | undefined =>
  change.kind === 'agent' ? change.project : undefined;

/** The element that a change adds to a list or takes out of it. Undefined for any other change. */
export const elementOf = (change: Change): unknown =>
  change.kind === 'agent' && change.isElement ? (change.to ?? change.from) : undefined;

function keyTarget(change: AgentChange): string {
  const project = projectOf(change);
  const file = project ? `${AGENT_LABELS[change.agent]}'s settings for ${project}` : AGENT_FILES[change.agent];
  return `${keyPathOf(change).join('.')} in ${file}`;
}

/** Two changes collide if they have the same target. */
export function changeTarget(change: Change): string {
  if (change.kind === 'instruction' && change.agent === 'claude') return "Claude Code's instructions";
  const element = elementOf(change);
  if (isAgentChange(change)) return (element ? `${JSON.stringify(element)} of ` : '') + keyTarget(change);
  if (change.kind === 'setting') return change.key;
  return change.kind === 'thread' ? `thread ${change.threadId} ${change.field}` : `routine ${change.name}`;
}

export type SettingChange = Extract<Change, { kind: 'setting' }>;

/** The table's entry for the setting that a change is of. Undefined for a thread, a routine or an unknown key. */
export const settingOf = (change: Change): ReturnType<typeof findSetting> =>
  change.kind === 'setting' ? findSetting(change.key) : undefined;

/** The changes of known settings. Leaving out the rest means that one edited decision cannot stop the report. */
export const settingChanges = (changes: Change[]): SettingChange[] =>
  changes.filter((change): change is SettingChange => settingOf(change) !== undefined);

/** True for a setting that takes effect through the files that Tandem installs in Claude Code, not in the runner. */
export const changesSetup = (change: Change): boolean => settingOf(change)?.isInstalled === true;

/** Switches the hook that holds Codex's polls. It is Tandem's setting, but reaches every session of Codex. */
export const holdsPolls = (change: Change): boolean => change.kind === 'setting' && change.key === 'holdPolls';

/** How many turns at the start of a thread the changes do not affect. */
export function unreachedTurns(changes: Change[]): number {
  return Number(changes.find((change) => settingOf(change)?.sparesFirstTurns)?.to ?? 0);
}

export function describeValue(change: Change, value: unknown): string {
  if (change.kind === 'routine') {
    const template = (value as { promptTemplate?: string } | null)?.promptTemplate;
    return value === null ? 'absent' : template ? `"${truncate(template, 40)}"` : 'blank';
  }
  if (change.kind === 'instruction') return value === null ? 'your own text' : `your own text, then "${value}"`;
  if (elementOf(change)) return value === null ? 'absent' : 'listed';
  if (value === null) return 'not set';
  return typeof value === 'number' && settingOf(change)?.isDuration ? formatDuration(value) : String(value);
}

export function describeChange(change: Change): string {
  if (change.kind === 'agent' && change.isElement)
    return `${keyTarget(change)}: ${change.to === null ? 'remove' : 'add'} ${JSON.stringify(elementOf(change))}`;
  // The user may have no instructions of their own, so only the sentence is named.
  if (change.kind === 'instruction' && (change.from === null) !== (change.to === null))
    return `${changeTarget(change)}: ${change.to === null ? `remove "${change.from}"` : `add "${change.to}"`}`;
  return `${changeTarget(change)}: ${describeValue(change, change.from)} → ${describeValue(change, change.to)}`;
}
