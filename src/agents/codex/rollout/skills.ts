// Which of its listed skills a session uses. A skill's name only ever comes from that list.

import { ifExists } from '../../../system/files.ts';
import { parseLine } from '../../../system/lines.ts';
import { asName, asText, asThreadId, type Fields, fieldsOf, textsIn } from '../../fields.ts';
import { findRollouts } from './files.ts';
import { forEachRecord, MESSAGE, parsing, type RolloutRecord, type ThreadMeta } from './records.ts';

/** A skill's name need not be that of its folder. */
export type SkillList = [folder: string, name: string][];

export interface SkillState {
  meta: ThreadMeta;
  /** Absent until the file has listed them, or one is asked for. */
  skills?: SkillList;
}

/** Codex puts a description on one line, so the last `(file: …)` of a line is its own. */
const LISTED = /^- (\S+): .*\(file: .*?([^/\\\n]+)[/\\]SKILL\.md\)$/gm;
const LISTING = '<skills_instructions>';
const INSERTED = /^<skill>\n<name>(.+)<\/name>/;
/** The common prefix of a listing and an inserted skill. Looking for it spares parsing nearly every message. */
const ABOUT_SKILLS = Buffer.from('<skill');

export const entriesIn = (listing: string): { name: string; folder: string; line: string }[] =>
  [...listing.matchAll(LISTED)].flatMap(([line, name, folder]) =>
    folder && name && asName(name) ? { name, folder, line } : [],
  );

const toList = (listing: string): SkillList => entriesIn(listing).map(({ folder, name }) => [folder, name]);

export const listingInWorld = ({ state }: Fields): string => asText(fieldsOf(fieldsOf(state).host_skills).body) ?? '';

export function noteWorldSkills(state: SkillState, { payload }: RolloutRecord): void {
  const skills = toList(listingInWorld(payload));
  if (skills.length > 0) state.skills = skills;
}

/** Codex lists the skills when a session starts, and again when they change. For `$name`, it inserts a skill's text. */
function readMessage({ line }: RolloutRecord): { list?: SkillList; inserted: string[] } {
  const { role, content } = fieldsOf(line.includes(ABOUT_SKILLS) && parseLine(line)?.payload);
  const listing = role === 'developer' ? textsIn(content).find((text) => text.startsWith(LISTING)) : undefined;
  const inserted = role === 'user' ? textsIn(content).flatMap((text) => text.match(INSERTED)?.[1] ?? []) : [];
  return { list: listing ? toList(listing) : undefined, inserted };
}

/** The list that a thread had at some time. A fork repeats no list, so its base is read too. */
function inheritedList(threadId: string, until: number, visited = new Set<string>()): SkillList {
  let list: SkillList | undefined;
  let baseId: string | undefined;
  const visit = (record: RolloutRecord): 'stop' | undefined => {
    if (record.time > until) return 'stop';
    baseId ??= asThreadId(fieldsOf(record.payload.history_base).thread_id);
    list = readMessage(record).list ?? list;
    return undefined;
  };
  for (const path of findRollouts(threadId))
    ifExists(() => forEachRecord(path, parsing(MESSAGE, 'session_meta'), visit));
  visited.add(threadId);
  return list ?? (baseId && !visited.has(baseId) ? inheritedList(baseId, until, visited) : []);
}

export function skillsAt(state: SkillState, time: number): SkillList {
  state.skills ??= inheritedList(state.meta.threadId, time);
  return state.skills;
}

/** The skills that a message gives the model, which then reads no file. */
export function skillsInserted(state: SkillState, record: RolloutRecord): string[] {
  const { list, inserted } = readMessage(record);
  state.skills = list ?? state.skills;
  return inserted.filter((wanted) => skillsAt(state, record.time).some(([, name]) => name === wanted));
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
