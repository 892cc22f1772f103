// What a session loads before its first response, by name and size, and which of the listed skills it then uses.
// A skill's name only ever comes from that list.

import { ifExists } from '../../../system/files.ts';
import { parseLine } from '../../../system/lines.ts';
import { addToStart, type ModelContext } from '../../context.ts';
import { asName, asText, asThreadId, bytesOf, type Fields, fieldsOf, listOf, textsIn } from '../../fields.ts';
import { findRollouts } from './files.ts';
import { forEachRecord, MESSAGE, parsing, type RolloutRecord } from './records.ts';

/** A skill's name need not be that of its folder. */
export type SkillList = [folder: string, name: string][];

/** Codex puts a description on one line, so the last `(file: …)` of a line is its own. */
const LISTED = /^- (\S+): .*\(file: .*?([^/\\\n]+)[/\\]SKILL\.md\)$/gm;
const LISTING = '<skills_instructions>';
const INSERTED = /^<skill>\n<name>(.+)<\/name>/;
/** The common prefix of a listing and an inserted skill. */
const ABOUT_SKILLS = Buffer.from('<skill');

const entriesIn = (listing: string): { name: string; folder: string; line: string }[] =>
  [...listing.matchAll(LISTED)].flatMap(([line, name, folder]) =>
    folder && name && asName(name) ? { name, folder, line } : [],
  );

const toList = (listing: string): SkillList => entriesIn(listing).map(({ folder, name }) => [folder, name]);

/** A quick test, which spares parsing nearly every message. */
export const mayBeAboutSkills = ({ line }: RolloutRecord): boolean => line.includes(ABOUT_SKILLS);

function textsOf({ line }: RolloutRecord, role: 'developer' | 'user'): string[] {
  const payload = fieldsOf(parseLine(line)?.payload);
  return payload.role === role ? textsIn(payload.content) : [];
}

export const listInWorldState = ({ state }: Fields): SkillList =>
  toList(asText(fieldsOf(fieldsOf(state).host_skills).body) ?? '');

/** Codex lists the skills when a session starts, and again when they change. */
export function listInMessage(record: RolloutRecord): SkillList | undefined {
  const listing = textsOf(record, 'developer').find((text) => text.startsWith(LISTING));
  return listing === undefined ? undefined : toList(listing);
}

/** The list that a thread had at some time. A fork repeats no list, so its base is read too. */
export function inheritedList(threadId: string, until: number, visited = new Set<string>()): SkillList {
  let list: SkillList | undefined;
  let baseId: string | undefined;
  const visit = (record: RolloutRecord): 'stop' | undefined => {
    if (record.time > until) return 'stop';
    baseId ??= asThreadId(fieldsOf(record.payload.history_base).thread_id);
    if (mayBeAboutSkills(record)) list = listInMessage(record) ?? list;
    return undefined;
  };
  for (const path of findRollouts(threadId))
    ifExists(() => forEachRecord(path, parsing(MESSAGE, 'session_meta'), visit));
  visited.add(threadId);
  return list ?? (baseId && !visited.has(baseId) ? inheritedList(baseId, until, visited) : []);
}

/** For `$name` in a prompt, Codex inserts the skill's text itself, and the model reads no file. */
export function skillsInserted(record: RolloutRecord, listed: () => SkillList): string[] {
  const names = textsOf(record, 'user').flatMap((text) => text.match(INSERTED)?.[1] ?? []);
  return names.filter((inserted) => listed().some(([, name]) => name === inserted));
}

const wordsOf = (text: string): string[] => text.split(/[^\p{L}\p{M}\p{N}_.-]+/u);

/**
 * The skills whose files a command reads. After `cd`, or in a loop, the folder stands apart from `SKILL.md`. It still
 * counts, as advice to remove a skill that is in use does more harm than a use too many.
 */
export function skillsRead(command: string, listed: SkillList): string[] {
  const paths = command.replace(/\\+/g, '/');
  const named = listed.filter(([folder]) => paths.includes(`/${folder}/SKILL.md`));
  const words = new Set(wordsOf(command));
  const read = named.length > 0 ? named : listed.filter(([folder]) => wordsOf(folder).every((word) => words.has(word)));
  return [...new Set(read.map(([, name]) => name))];
}

/** Versions that list descriptions shorten them, unmarked, to fit a budget. Assumed: no model's is smaller than this. */
const SMALLEST_BUDGET = 8000;
const ABOUT_SUBAGENTS = Buffer.from('"multi_agent.');

function noteWorld(context: ModelContext, { state }: Fields): void {
  if (context.start?.some(({ kind }) => kind === 'skill' || kind === 'instructions')) return;
  const { agents_md: instructions, host_skills: skills } = fieldsOf(state);
  const bytes = bytesOf(fieldsOf(instructions).text);
  if (bytes > 0) addToStart(context, 'instructions', 'AGENTS.md', bytes);
  const listing = asText(fieldsOf(skills).body) ?? '';
  let rest = bytesOf(listing);
  for (const { name, line } of entriesIn(listing)) {
    const mayBeCut = listing.length > SMALLEST_BUDGET && !line.startsWith(`- ${name}: (file: `);
    addToStart(context, mayBeCut ? 'cutSkill' : 'skill', name, bytesOf(line) + 1);
    rest -= bytesOf(line) + 1;
  }
  addToStart(context, 'skill', '', rest);
}

function noteTools(context: ModelContext, { tools }: Fields): void {
  for (const tool of listOf(tools).map(fieldsOf)) {
    const bytes = bytesOf(JSON.stringify(tool));
    if (tool.name === 'collaboration') addToStart(context, 'subagents', '', bytes);
    else addToStart(context, 'tool', asName(tool.name) ?? '', bytes);
  }
}

function noteMessage(context: ModelContext, line: Buffer): void {
  if (!line.includes(ABOUT_SUBAGENTS)) return;
  const { content, internal_chat_message_metadata_passthrough: about } = fieldsOf(parseLine(line)?.payload);
  for (const [index, label] of listOf(fieldsOf(about).content_item_kinds).entries()) {
    if (asText(label)?.startsWith('multi_agent.'))
      addToStart(context, 'subagents', '', bytesOf(fieldsOf(listOf(content)[index]).text));
  }
}

const TOOLS = 'response_item/additional_tools';

/** These are large, so they are parsed only until the session has made a request. */
export const START_RECORDS = ['world_state', TOOLS];

export function noteStart(context: ModelContext, { kind, payload, line }: RolloutRecord): void {
  if (kind === 'session_meta') addToStart(context, 'system', '', bytesOf(fieldsOf(payload.base_instructions).text));
  if (kind === 'world_state') noteWorld(context, payload);
  if (kind === TOOLS) noteTools(context, payload);
  if (kind === MESSAGE) noteMessage(context, line);
}
