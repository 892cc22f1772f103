import { join } from 'node:path';
import { readSettings } from '../../system/documents/settings-document.ts';
import { collect, listFilesUnder, readText } from '../../system/files.ts';
import { claudePath, claudeStateFile } from '../../system/home.ts';
import { fieldsOf } from '../fields.ts';
import type { History } from '../history.ts';

/** Claude Code accepts front matter that a YAML parser refuses, so the field is found as text. */
const SKILLS_FIELD = /^skills:(.*(?:\r?\n(?:[ \t#]|- ).*)*)/m;

/** The skills that the user's subagents start with. No call shows that use, and a hidden skill is silently left out. */
function preloadedSkills(folders: string[]): string[] {
  const places = [claudePath('agents'), ...folders.map((folder) => join(folder, '.claude', 'agents'))];
  const files = places.flatMap((place) => listFilesUnder(place, () => {})).filter((file) => file.endsWith('.md'));
  const { items } = collect(files, (file) => readText(file)?.match(SKILLS_FIELD)?.[1]);
  return items.flatMap((field) => field.split(/[\s,"'[\]]+/));
}

/** Claude Code's own count of each skill's uses outlives the transcripts, which it deletes after 30 days. */
const countedSkills = (): string[] => Object.keys(fieldsOf(readSettings(claudeStateFile(), 'json')?.skillUsage));

export const claudeHistory: History = {
  listFiles: (onUnreadable, folder = claudePath()) =>
    listFilesUnder(join(folder, 'projects'), onUnreadable).filter((path) =>
      /(?<![\\/]tool-results[\\/][^\\/]*)\.jsonl$/.test(path),
    ),
  sidecarOf: (path) => (/[\\/]agent-[^\\/]*$/.test(path) ? path.replace(/\.jsonl$/, '.meta.json') : undefined),
  // Most imports find nothing new, and need not load the reader.
  reader: async () => (await import('./transcript/reader.ts')).readTranscript,
  skillsUsedBesideLog: (folders) => [...countedSkills(), ...preloadedSkills(folders)],
};
