// A part of the loaded tables, as a value. A query names the part's tables, and `inSlice` defines them for that query alone.

import { isAbsolute } from 'node:path';
import { IS_EVERYDAY } from '../log/row.ts';
import { WEEK_MS } from '../system/time.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { costedTurns, priced } from './cost/uses.ts';
import { sqlDuring, sqlText, sqlTime } from './tables/database.ts';
import { type Accounts, onAccount, readingsOf } from './tables/readings.ts';

export const DEFAULT_DAYS = 14;

/** Narrows an analysis to some of the turns. */
export interface Filter {
  /** An absolute path, which takes in the folders below it and a repository's worktrees, or the name of a folder anywhere in a path. */
  project?: string;
  skill?: string;
  agent?: AgentName;
}

export interface Slice {
  from: number;
  until: number;
  filter: Filter;
  /** The current accounts, whose quota is meant. Without it, every account's readings count. */
  accounts?: Accounts;
  /** Leave out the requests that drew on these. */
  withoutAccounts?: string[];
  /** Only the turns and sessions that began after this time, since a session keeps the settings that it began with. */
  beganAfter?: number;
  /** Leave out the turns that `tandem compare` ran. */
  isEveryday?: boolean;
  /** Of several people's exports, see only this one's, as if there were no others. */
  person?: string;
}

// A teammate's paths can be from another system, and macOS can spell an accent as two characters.
const asFolder = (path: string): string => `(rtrim(replace(nfc_normalize(${path}), '\\', '/'), '/') || '/')`;

function inProject(project: string, column: string): string {
  if (isAbsolute(project)) return `starts_with(${asFolder(column)}, ${asFolder(sqlText(project))})`;
  return `contains('/' || ${asFolder(column)}, '/' || ${asFolder(sqlText(project))})`;
}

export const isNarrowed = ({ project, skill, agent }: Filter): boolean => (project ?? skill ?? agent) !== undefined;

const TURN_COLUMNS = { folders: ['cwd', 'project'], skill: 'skill' };

/** The filter as an SQL condition on the named columns. */
function matching({ project, skill, agent }: Filter, columns = TURN_COLUMNS): string {
  const conditions = [
    project !== undefined && `(${columns.folders.map((column) => inProject(project, column)).join(' OR ')})`,
    skill !== undefined && `${columns.skill} = ${sqlText(skill)}`,
    agent !== undefined && `coalesce(agent, 'codex') = ${sqlText(agent)}`,
  ];
  return conditions.filter(Boolean).join(' AND ') || 'true';
}

const WHOLE_TABLES = ['logged_turns', 'logged_requests', 'all_requests', 'all_uses'];

/** Each table comes after those that it uses. A filter does not narrow the quota's, since a quota is not a project's. */
function tablesOf(slice: Slice): Record<string, string> {
  const { from, until, filter, accounts, withoutAccounts = [], beganAfter, isEveryday, person } = slice;
  const isKept = isEveryday ? IS_EVERYDAY : 'true';
  const isLater = beganAfter === undefined ? 'true' : `beganAt > ${sqlTime(beganAfter)}`;
  const turnsSince = (time: number): string => `${sqlDuring({ from: time, to: until })} AND ${isKept} AND ${isLater}`;
  const isReached =
    withoutAccounts.length === 0 ? 'true' : `coalesce(account NOT IN (${withoutAccounts.map(sqlText)}), true)`;
  const isUsed = `${isReached} AND ${sqlDuring({ from: Math.max(from, beganAfter ?? 0), to: until })} AND ${isKept} AND ${matching(filter)}`;
  const isNew =
    beganAfter === undefined
      ? 'true'
      : `NOT EXISTS (FROM logged_requests old WHERE old.threadId = used.threadId AND old.ts <= ${sqlTime(beganAfter)})`;
  const isOfFilter = matching(filter, { folders: ['originatingCwd'], skill: 'originatingSkill' });
  const personal = person === undefined ? [] : WHOLE_TABLES;
  return {
    ...Object.fromEntries(personal.map((name) => [name, `FROM main.${name} WHERE person = ${sqlText(person ?? '')}`])),
    turns: `FROM logged_turns WHERE ${turnsSince(from)} AND ${matching(filter)}`,
    delegations: `FROM turns WHERE origin <> 'direct'`,
    costed_turns: `FROM ${costedTurns()}`,
    costed_delegations: `FROM ${costedTurns(`origin <> 'direct'`)} WHERE ${turnsSince(from)} AND ${matching(filter)}`,
    requests: `FROM all_requests used WHERE ${isUsed} AND ${isNew}`,
    priced_requests: `FROM ${priced('requests')}`,
    // With the earlier requests of the same threads, which `isAsked` tells from the slice's own.
    thread_requests: `SELECT *, ${isUsed} AS isAsked FROM ${priced('all_requests')} used WHERE ts <= ${sqlTime(until + 1)}
      AND (isAsked OR threadId IN (SELECT threadId FROM logged_requests WHERE ${sqlDuring({ from, to: until })}))`,
    uses: `FROM all_uses used WHERE ${isUsed} AND (used.requests = 0 OR ${isNew})`,
    threads: `FROM all_threads ${isNarrowed(filter) ? `WHERE ${isOfFilter} OR threadId IN (SELECT threadId FROM turns)` : ''}`,
    last_week: `FROM logged_turns WHERE ${turnsSince(until - WEEK_MS)}`,
    quota_turns: `FROM last_week WHERE ${onAccount(accounts)}`,
    quota_readings: readingsOf('quota_turns'),
  };
}

/** Defines only the tables that the query needs, since planning often takes longer than running. */
export function inSlice(slice: Slice, query: string): string {
  const definitions: string[] = [];
  for (const [name, definition] of Object.entries(tablesOf(slice)).reverse()) {
    const isUsed = new RegExp(`\\b(FROM|JOIN)\\s+${name}\\b`).test([query, ...definitions].join(' '));
    if (isUsed) definitions.unshift(`${name} AS NOT MATERIALIZED (${definition})`);
  }
  return definitions.length > 0 ? `WITH ${definitions} FROM (${query})` : query;
}
