// What sessions start with, which change switches off which part, and how much smaller a start is without it.
import { type Change, elementOf } from '../../config/change.ts';
import type { StartPart } from '../../log/request.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { BYTES_PER_TOKEN } from '../replay/assumptions.ts';
import type { RuleContext } from '../rule.ts';

/** Measured: Claude Code lists at most about this much of a skill. It is more than Codex allows. */
const LONGEST_ENTRY = 1600;
/** Measured: while this skill is hidden, its whole guide is in the tool's description. */
export const WORKFLOW_GUIDE = { skill: 'workflow-authoring', tool: 'Workflow', bytes: 17_812 };

/** A session's first request. */
export interface Start {
  threadId: string;
  time: number;
  project: string | null;
  tokens: number;
  parts: StartPart[];
}

/** A part that is switched off, in one project or in all. */
export interface Switch {
  kind: 'tool' | 'skill' | 'server' | 'subagents';
  name: string;
  project?: string;
}

/** Oldest first. */
export async function startsIn(sql: RuleContext['sql'], agent: AgentName): Promise<Start[]> {
  const rows = await sql<Omit<Start, 'parts'> & { parts: string }>(
    `SELECT threadId, epoch_ms(ts) AS time, coalesce(project, cwd) AS project, contextTokens AS tokens,
      to_json(coalesce(startParts, []))::VARCHAR AS parts
    FROM requests WHERE agent = '${agent}' AND role = 'main' AND startsContext ORDER BY ts, threadId`,
  );
  return rows.map((row) => ({ ...row, parts: JSON.parse(row.parts) }));
}

export const kindOf = ({ kind }: StartPart): StartPart['kind'] => (kind === 'cutSkill' ? 'skill' : kind);

export const totalBytes = (parts: StartPart[]): number => parts.reduce((sum, { bytes }) => sum + bytes, 0);

/** `from` is null: whoever offers the change must see that the user has not set the key. */
export function changeFor(agent: AgentName, { kind, name, project }: Switch): Change {
  const change = { kind: 'agent', agent, from: null } as const;
  const element = { ...change, isElement: true };
  if (kind === 'subagents') return { ...change, path: ['agents', 'enabled'], to: false };
  if (kind === 'tool') return { ...element, path: ['permissions', 'deny'], to: name };
  if (kind === 'server') return { ...element, project, path: ['deniedMcpServers'], to: { serverName: name } };
  if (agent === 'codex') return { ...element, path: ['skills', 'config'], to: { name, enabled: false } };
  return { ...change, path: ['skillOverrides', name], to: 'user-invocable-only' };
}

/** Undefined for a change that switches off no part of a start. */
export function switchOf(change: Change): Switch | undefined {
  if (change.kind !== 'agent') return undefined;
  const { path, project } = change;
  const element = elementOf(change) as string & { name: string; serverName: string };
  const key = path.join('.');
  if (path[0] === 'skillOverrides') return { kind: 'skill', name: path[1] ?? '', project };
  if (key === 'agents.enabled') return { kind: 'subagents', name: '' };
  if (!element) return undefined;
  if (key === 'permissions.deny') return { kind: 'tool', name: element, project };
  if (key === 'deniedMcpServers') return { kind: 'server', name: element.serverName, project };
  return key === 'skills.config' ? { kind: 'skill', name: element.name } : undefined;
}

const reaches = ({ project }: Switch, start: Start): boolean => project === undefined || project === start.project;

function partsOff(start: Start, switches: Switch[]): StartPart[] {
  const off = new Set(switches.filter((one) => reaches(one, start)).map(({ kind, name }) => `${kind} ${name}`));
  return start.parts.filter((part) => off.has(`${kindOf(part)} ${part.name}`));
}

/** Negative where the start grows. */
export function tokensRemoved(start: Start, switches: Switch[]): number {
  const off = partsOff(start, switches);
  const kept = start.parts.filter((part) => !off.includes(part));
  const skillBytes = totalBytes(off.filter((part) => kindOf(part) === 'skill'));
  // The list of skills has a budget, and the room that is freed goes first to the entries that were cut to fit it.
  const refilled = Math.min(skillBytes, kept.filter(({ kind }) => kind === 'cutSkill').length * LONGEST_ENTRY);
  const movesGuide =
    off.some(({ name }) => name === WORKFLOW_GUIDE.skill) && kept.some(({ name }) => name === WORKFLOW_GUIDE.tool);
  return Math.round((totalBytes(off) - refilled - (movesGuide ? WORKFLOW_GUIDE.bytes : 0)) / BYTES_PER_TOKEN);
}

export interface StartEffect {
  /** What the start would have had in addition. Negative where the changes made it larger. */
  tokens: number;
  /** Whether any part is gone. Undefined where no switch reaches the session, or its history cannot show that. */
  isInForce?: boolean;
}

const hasPart = ({ parts }: Start, { kind, name }: Switch): boolean =>
  parts.some((part) => part.name === name && kindOf(part) === kind);

/** Only a start with the system prompt's size is complete, so that a part which it lacks was really absent. */
const shows = ({ parts }: Start, { kind }: Switch): boolean =>
  parts.some((part) => part.kind === 'system' || (kind === 'skill' && kindOf(part) === kind && part.name));

/**
 * What switches did to the start of each later session, by thread id. A start shows nothing of what was left out, so
 * that is taken from the project's last start in `earlier`, and in a new project from the one that would lose least.
 */
export function effectsOnStarts(switches: Switch[], later: Start[], earlier: Start[]): Map<string, StartEffect> {
  const latest = new Map(earlier.filter(({ parts }) => totalBytes(parts) > 0).map((start) => [start.project, start]));
  const effectOn = (session: Start): StartEffect => {
    const shown = switches.filter((one) => reaches(one, session) && shows(session, one));
    if (shown.length === 0) return { tokens: 0 };
    const gone = shown.filter((one) => !hasPart(session, one));
    const own = latest.get(session.project);
    const removed = (own ? [own] : [...latest.values()]).map((reference) => tokensRemoved(reference, gone));
    return { tokens: removed.length > 0 ? Math.min(...removed) : 0, isInForce: gone.length > 0 };
  };
  return new Map(later.map((session) => [session.threadId, effectOn(session)]));
}
