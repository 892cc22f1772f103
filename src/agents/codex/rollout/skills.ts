// The skills that a session lists, and which of them it uses. A name only ever comes from that list.
import { ifExists } from '../../../system/files.ts';
import { parseLine } from '../../../system/lines.ts';
import { asName, asText, asThreadId, type Fields, fieldsOf, listOf } from '../../fields.ts';
import { findRollouts } from './files.ts';
import { forEachRecord, type Interest, MESSAGE, type RolloutRecord } from './lines.ts';

/** A skill's name need not be that of its folder. */
export type SkillList = [folder: string, name: string][];

/** Codex puts a description on one line, so the last `(file: …)` of a line is its own. */
const LISTED = /^- (\S+): .*\(file: .*?([^/\\\n]+)[/\\]SKILL\.md\)$/gm;
const LISTING = '<skills_instructions>';
const INSERTED = /^<skill>\n<name>(.+)<\/name>/;
/** Both of those begin a text like this. */
const ABOUT_SKILLS = Buffer.from('<skill');

export const entriesIn = (listing: string): { name: string; folder: string; line: string }[] =>
  [...listing.matchAll(LISTED)].flatMap(([line, name, folder]) =>
    folder && name && asName(name) ? { name, folder, line } : [],
  );

const toList = (listing: string): SkillList => entriesIn(listing).map(({ folder, name }) => [folder, name]);

/** A quick test, which spares parsing nearly every message. */
export const mayBeAboutSkills = ({ line }: RolloutRecord): boolean => line.includes(ABOUT_SKILLS);

function textsOf({ line }: RolloutRecord, role: 'developer' | 'user'): string[] {
  const payload = fieldsOf(fieldsOf(parseLine(line)).payload);
  return payload.role === role ? listOf(payload.content).map((part) => asText(fieldsOf(part).text) ?? '') : [];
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
  const interestIn = (kind: string): Interest => (kind === MESSAGE || kind === 'session_meta' ? 'parse' : undefined);
  const visit = (record: RolloutRecord): 'stop' | undefined => {
    if (record.time > until) return 'stop';
    baseId ??= asThreadId(fieldsOf(record.payload.history_base).thread_id);
    if (mayBeAboutSkills(record)) list = listInMessage(record) ?? list;
    return undefined;
  };
  for (const path of findRollouts(threadId)) ifExists(() => forEachRecord(path, interestIn, visit));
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
