// Claude Code's sessions: where one's transcript is, its turns, which are open, and which this process belongs to.

import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { addTokens, type Tokens } from '../../log/row.ts';
import { UserError } from '../../system/errors.ts';
import { listFolder } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { forEachLine, parseLine } from '../../system/lines.ts';
import { parentOf } from '../../system/process.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import { isUuid } from '../../threads/id.ts';
import type { Failure, TurnFacts, TurnRecord } from '../agent.ts';
import { asAmount, asText, asTime, type Fields, fieldsOf, isObject } from '../fields.ts';
import { ask, CLAUDE } from '../program.ts';
import { classifyError, errorParamsSchema } from './failure.ts';
import { type MessageEvent, messageReader, tokensIn } from './messages.ts';
import { textOf } from './tool-call.ts';
import { blocksOf, isSynthetic, isTypedPrompt } from './transcript/records.ts';

const MAX_PROJECT_CHARS = 200;

export interface SessionTurn extends TurnRecord {
  /** Held in memory only. */
  prompt: string;
  facts: TurnFacts;
  /** The API error that ended it. */
  failure?: Failure;
  /** Its activity, and the start of each command. */
  events: MessageEvent[];
}

export interface SessionHistory {
  turns: SessionTurn[];
  /** When the conversation was last replaced by a summary. */
  compactedAt?: number;
  /** What the last request since then held. */
  contextTokens?: number;
  /** When a slash command last ended in an error. */
  commandFailedAt?: number;
}

/** A session can be resumed from any folder, so its id alone must find it. */
export function findTranscript(sessionId: string): string | undefined {
  if (!isUuid(sessionId)) return undefined;
  return listFolder(claudePath('projects'))
    .map((project) => claudePath('projects', project, `${sessionId}.jsonl`))
    .find(existsSync);
}

/** Where the sessions of this folder are filed. Claude Code cuts a long name, and adds a hash of its own. */
export function transcriptFolder(cwd: string): string {
  const name = cwd.normalize('NFC').replace(/[^a-zA-Z0-9]/g, '-');
  const isCut = (other: string): boolean => other.startsWith(name.slice(0, MAX_PROJECT_CHARS));
  return claudePath(
    'projects',
    (name.length > MAX_PROJECT_CHARS && listFolder(claudePath('projects')).find(isCut)) || name,
  );
}

/** The session that `claude --continue` would take in this folder. */
export function latestSessionIn(cwd: string): string | undefined {
  const folder = transcriptFolder(cwd);
  const changedAt = (id: string): number => statSync(join(folder, `${id}.jsonl`)).mtimeMs;
  return listFolder(folder)
    .flatMap((name) => name.match(/^(.+)\.jsonl$/)?.[1] ?? [])
    .filter(isUuid)
    .sort((a, b) => changedAt(b) - changedAt(a))[0];
}

/** Much else is filed as the user's: tool results, summaries, a command's output, the end of a background task. */
function typedPromptIn(record: Fields): string | undefined {
  if (record.type !== 'user' || record.isMeta || record.isCompactSummary) return undefined;
  if (blocksOf(record, 'tool_result').length > 0) return undefined;
  const prompt = textOf(fieldsOf(record.message).content) ?? '';
  return isTypedPrompt(prompt) ? prompt : undefined;
}

class SessionReader {
  readonly history: SessionHistory = { turns: [] };
  private readonly readMessage = messageReader();
  private readonly seen = new Set<string>();
  /** By message: each block of one has a record of its own, which repeats the usage. */
  private usage = new Map<unknown, Tokens>();

  read(record: Fields): void {
    const [uuid, time] = [asText(record.uuid), asTime(record.timestamp)];
    const isOwn = !record.isSidechain && ['user', 'assistant', 'system'].includes(String(record.type));
    if (!isOwn || uuid === undefined || time === undefined || this.seen.has(uuid)) return;
    this.seen.add(uuid);
    const { history } = this;
    if (record.subtype === 'compact_boundary') Object.assign(history, { compactedAt: time, contextTokens: undefined });
    const output = asText(record.content) ?? textOf(fieldsOf(record.message).content);
    const commandError = output?.match(/^<local-command-stderr>(.*)<\//s)?.[1];
    if (commandError) history.commandFailedAt = time;
    const prompt = typedPromptIn(record);
    const turnId = asText(record.promptId) ?? uuid;
    if (prompt !== undefined && turnId !== history.turns.at(-1)?.turnId) {
      const facts = { turnId, cwd: asText(record.cwd) };
      history.turns.push({ turnId, startedAt: time, activity: [], events: [], tookPrompt: true, prompt, facts });
      this.usage = new Map();
    }
    const turn = history.turns.at(-1);
    if (turn && commandError) turn.error = commandError;
    if (turn && isObject(record.message)) this.addTo(turn, record, record.message);
  }

  private addTo(turn: SessionTurn, record: Fields, message: Fields): void {
    const events = this.readMessage(record.type, message);
    turn.events.push(...events);
    turn.activity.push(...events.filter((event) => event.type !== 'command-started'));
    if (record.isApiErrorMessage) {
      const codes = { code: asText(record.error), status: asAmount(record.apiErrorStatus) };
      const params = errorParamsSchema.safeParse(record.apiErrorParams).data;
      turn.error = textOf(message.content);
      turn.failure = classifyError(turn.error ?? '', { ...codes, ...params });
    }
    const usage = tokensIn(message);
    if (record.type !== 'assistant' || isSynthetic(message) || !usage) return;
    this.usage.set(message.id ?? record.uuid, usage);
    this.history.contextTokens = usage.inputTokens;
    const tokens = [...this.usage.values()].reduce(addTokens);
    turn.facts = { ...turn.facts, model: asText(message.model), effort: asText(record.effort), tokens };
  }
}

export function readSession(sessionId: string): SessionHistory {
  const reader = new SessionReader();
  const visit = (line: Buffer): undefined => {
    if (line.includes('"role":') || line.includes('"type":"system"')) reader.read(parseLine(line) ?? {});
  };
  const path = findTranscript(sessionId);
  if (path) forEachLine(path, visit);
  return reader.history;
}

const listSchema = z.array(z.object({ sessionId: lenient(z.string()), pid: lenient(z.int()) }));

async function listSessions(): Promise<z.infer<typeof listSchema> | undefined> {
  return parseJsonAs(listSchema, (await ask(CLAUDE, 'agents', '--json')) ?? '');
}

/** The sessions that some Claude Code on this machine has open. */
export async function liveSessionIds(): Promise<string[]> {
  const sessions = await listSessions();
  if (sessions) return sessions.flatMap(({ sessionId }) => sessionId ?? []);
  throw new UserError(
    'Claude Code did not list its open sessions, so none can safely be resumed.',
    'Check that "claude agents --json" works; it needs a recent Claude Code.',
  );
}

/** The session whose shell command or MCP server this process is. */
export async function callingSessionId(): Promise<string | undefined> {
  const { CLAUDE_CODE_SESSION_ID: inherited, CLAUDE_PROJECT_DIR: project } = process.env;
  // Only a server has the project's folder. The id that it inherited is wrong after `/clear` and `--continue`.
  const sessions = (inherited && project && (await listSessions())) || [];
  for (let pid: number | undefined = process.ppid; pid && sessions.length > 0; pid = parentOf(pid)) {
    const host = sessions.find((session) => session.pid === pid);
    if (host) return host.sessionId;
  }
  return inherited || undefined;
}

/** Whether this process runs under the terminal interface. Without one, Claude Code would wait for the wake hook to end. */
export function isUnderTerminal(): boolean {
  return process.env.CLAUDE_CODE_ENTRYPOINT === 'cli' && process.env.CLAUDE_CODE_SESSION_ATTENDED !== '0';
}
