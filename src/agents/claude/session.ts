// A session's own turns, read from its transcript.

import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import type { Tokens } from '../../log/row.ts';
import { addTokens } from '../../log/row.ts';
import { listFolder } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { forEachLine, parseLine } from '../../system/lines.ts';
import { lenient } from '../../system/validate.ts';
import { isUuid } from '../../threads/id.ts';
import type { Failure, TurnFacts, TurnRecord } from '../agent.ts';
import { classifyError, errorParamsSchema } from './failure.ts';
import type { MessageEvent } from './messages.ts';
import { isSynthetic, messageReader, messageSchema } from './messages.ts';
import { textOf } from './tool-call.ts';
import { blocksOf, isTypedPrompt } from './transcript-records.ts';

const MAX_PROJECT_CHARS = 200;

const text = lenient(z.string());
const flag = lenient(z.boolean());

const recordSchema = z.object({
  type: z.enum(['user', 'assistant', 'system']),
  subtype: text,
  uuid: z.string(),
  timestamp: z.pipe(z.iso.datetime({ offset: true }), z.transform(Date.parse)),
  promptId: text,
  cwd: text,
  effort: text,
  content: text,
  isSidechain: flag,
  isMeta: flag,
  isCompactSummary: flag,
  isApiErrorMessage: flag,
  error: text,
  apiErrorStatus: lenient(z.number()),
  apiErrorParams: lenient(errorParamsSchema),
  message: lenient(messageSchema),
});
type SessionRecord = z.infer<typeof recordSchema>;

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
export function projectFolder(cwd: string): string {
  const name = cwd.normalize('NFC').replace(/[^a-zA-Z0-9]/g, '-');
  const isCut = (other: string): boolean => other.startsWith(name.slice(0, MAX_PROJECT_CHARS));
  return claudePath(
    'projects',
    (name.length > MAX_PROJECT_CHARS && listFolder(claudePath('projects')).find(isCut)) || name,
  );
}

/** The session that `claude --continue` would take in this folder. */
export function latestSessionIn(cwd: string): string | undefined {
  const folder = projectFolder(cwd);
  const changedAt = (id: string): number => statSync(join(folder, `${id}.jsonl`)).mtimeMs;
  return listFolder(folder)
    .flatMap((name) => name.match(/^(.+)\.jsonl$/)?.[1] ?? [])
    .filter(isUuid)
    .sort((a, b) => changedAt(b) - changedAt(a))[0];
}

/** Much else is filed as the user's: tool results, summaries, a command's output, the end of a background task. */
function promptIn(record: SessionRecord): string | undefined {
  if (record.type !== 'user' || record.isMeta || record.isCompactSummary) return undefined;
  if (blocksOf(record, 'tool_result').length > 0) return undefined;
  const prompt = textOf(record.message?.content) ?? '';
  return isTypedPrompt(prompt) ? prompt : undefined;
}

class SessionReader {
  readonly history: SessionHistory = { turns: [] };
  private readonly readMessage = messageReader();
  private readonly seen = new Set<string>();
  /** By message: each block of one has a record of its own, which repeats the usage. */
  private usage = new Map<string, Tokens>();

  read(record: SessionRecord): void {
    if (record.isSidechain || this.seen.has(record.uuid)) return;
    this.seen.add(record.uuid);
    if (record.subtype === 'compact_boundary') {
      Object.assign(this.history, { compactedAt: record.timestamp, contextTokens: undefined });
    }
    const output = record.content ?? textOf(record.message?.content);
    const commandError = output?.match(/^<local-command-stderr>(.*)<\//s)?.[1];
    if (commandError) this.history.commandFailedAt = record.timestamp;
    const { turns } = this.history;
    const prompt = promptIn(record);
    const turnId = record.promptId ?? record.uuid;
    if (prompt !== undefined && turnId !== turns.at(-1)?.turnId) {
      const facts = { turnId, cwd: record.cwd };
      turns.push({ turnId, startedAt: record.timestamp, activity: [], events: [], tookPrompt: true, prompt, facts });
      this.usage = new Map();
    }
    const turn = turns.at(-1);
    if (turn && commandError) turn.error = commandError;
    if (turn) this.addTo(turn, record);
  }

  private addTo(turn: SessionTurn, record: SessionRecord): void {
    const { type, message, uuid, effort, error: code, apiErrorStatus: status, apiErrorParams } = record;
    if (!message) return;
    const events = this.readMessage(type, message);
    turn.events.push(...events);
    turn.activity.push(...events.filter((event) => event.type !== 'command-started'));
    if (record.isApiErrorMessage) {
      turn.error = textOf(message.content);
      turn.failure = classifyError(turn.error ?? '', { code, status, ...apiErrorParams });
    }
    if (type !== 'assistant' || isSynthetic(message) || !message.usage) return;
    this.usage.set(message.id ?? uuid, message.usage);
    this.history.contextTokens = message.usage.inputTokens;
    const tokens = [...this.usage.values()].reduce(addTokens);
    turn.facts = { ...turn.facts, model: message.model, effort, tokens };
  }
}

export function readSession(sessionId: string): SessionHistory {
  const reader = new SessionReader();
  const path = findTranscript(sessionId);
  if (!path) return reader.history;
  forEachLine(path, (line) => {
    const isWanted = line.includes('"role":') || line.includes('"type":"system"');
    const record = isWanted ? recordSchema.safeParse(parseLine(line)).data : undefined;
    if (record) reader.read(record);
    return undefined;
  });
  return reader.history;
}
