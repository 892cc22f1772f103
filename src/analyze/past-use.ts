// What was ever used, by the whole log and whatever the window. Each day's names are cached while its two files stay as they are.

import { existsSync } from 'node:fs';
import * as z from 'zod/mini';
import { skillUse } from '../agents/context.ts';
import { asText, type Fields, listOf } from '../agents/fields.ts';
import { histories } from '../agents/histories.ts';
import type { Unstored } from '../import/summary.ts';
import { repositoryOf } from '../log/project.ts';
import { listLogFiles, listRequestFiles, logFileOf, requestFileOf } from '../log/store.ts';
import type { PastUse } from '../rules/rule.ts';
import { Cache } from '../system/cache.ts';
import { ifExists, stampOfFile } from '../system/files.ts';
import { forEachLine, parseLine } from '../system/lines.ts';

const daySchema = z.object({ stamp: z.string(), uses: z.array(z.string()), folders: z.array(z.string()) });
type Summary = Omit<z.infer<typeof daySchema>, 'stamp'>;

const cache = new Cache('past-use', z.record(z.string(), daySchema));

/** A server's tools and prompts count as the server, in the project that used it. */
const SERVER = /^(?:Skill\()?(mcp__.+?__)/;
const useKey = (agent: unknown, name: string, project = ''): string => `${agent ?? 'codex'} ${name} ${project}`;

/** A typed command is known only as the skill of its turn. `runs` have the names that their requests called. */
function summarize(rows: Fields[], runs: Fields[]): Summary {
  const projects = new Map(rows.map(({ threadId, project, cwd }) => [threadId, asText(project ?? cwd)]));
  const typed = rows.flatMap((row) => (row.skill ? { ...row, names: [skillUse(String(row.skill)).name] } : []));
  const uses = [...typed, ...runs].flatMap(({ agent, threadId, names }: Fields) =>
    listOf(names).map((name) => {
      const server = String(name).match(SERVER)?.[1];
      return server ? useKey(agent, server, projects.get(threadId)) : useKey(agent, String(name));
    }),
  );
  const folders = rows.flatMap(({ project, cwd }) => [project, cwd].flatMap((folder) => asText(folder) ?? []));
  return { uses: [...new Set(uses)], folders: [...new Set(folders)] };
}

function recordsIn(path: string): Fields[] {
  const records: Fields[] = [];
  ifExists(() => forEachLine(path, (line) => void records.push(parseLine(line) ?? {})));
  return records;
}

function loggedDays(): Summary[] {
  const known = cache.read() ?? {};
  const days = new Set([...listLogFiles(), ...listRequestFiles()].map(({ day }) => day));
  const entries = [...days].map((day) => {
    const [rows, runs] = [logFileOf(day), requestFileOf(day)];
    const stamp = [rows, runs].map(stampOfFile).join();
    return [
      day,
      known[day]?.stamp === stamp ? known[day] : { stamp, ...summarize(recordsIn(rows), recordsIn(runs)) },
    ] as const;
  });
  if (entries.some(([day, summary]) => summary !== known[day])) cache.write(Object.fromEntries(entries));
  return entries.map(([, summary]) => summary);
}

function allUses({ rows = [], requests = [] }: Partial<Unstored>): Set<string> {
  const unstored = summarize(
    rows.map((row) => ({ ...row, project: row.project ?? (row.cwd && repositoryOf(row.cwd)) })),
    requests.map(({ agent, threadId, tools }) => ({ agent, threadId, names: tools })),
  );
  const all = [...loggedDays(), unstored];
  const skills = histories.claude.skillsUsedBesideLog?.([...new Set(all.flatMap(({ folders }) => folders))]) ?? [];
  return new Set([...all.flatMap(({ uses }) => uses), ...skills.map((name) => useKey('claude', skillUse(name).name))]);
}

/** Reads nothing until it is first asked. */
export function pastUse(unstored: Partial<Unstored> = {}): PastUse {
  let uses: Set<string> | undefined;
  return {
    // A use whose project is unknown counts in every project.
    has(agent, name, project) {
      uses ??= allUses(unstored);
      return uses.has(useKey(agent, name)) || uses.has(useKey(agent, name, project));
    },
    hasProject: existsSync,
  };
}
