// Builds turns and their requests from a transcript's entries, from its start or from where an earlier reading stopped.

import { basename } from 'node:path';
import * as z from 'zod/mini';
import type { ModelRequest } from '../../../log/request.ts';
import { readText } from '../../../system/files.ts';
import { parseLine } from '../../../system/lines.ts';
import { isoTime } from '../../../system/time.ts';
import { parseJsonAs } from '../../../system/validate.ts';
import { skillNameSchema } from '../../../system/vocabulary.ts';
import { addToolUse, Findings, newContext, skillUse } from '../../context.ts';
import { asLabel, asName, asThreadId, asTime, type Fields, fieldsOf, isObject } from '../../fields.ts';
import type { FileReader, HistoryRow, SeenTurn } from '../../history.ts';
import { classifyError } from '../failure.ts';
import { textOf } from '../tool-call.ts';
import { type CallPlace, CallReader, type TranscriptCalls } from './calls.ts';
import type { EntryVisitor, SkimmedResult, TranscriptEntry } from './records.ts';
import { blocksIn, blocksOf, forEachEntry, isSynthetic, isTypedPrompt } from './records.ts';
import { readBoundary, readResponse, type TranscriptContext, withSummary } from './requests.ts';
import { isStartRecord, noteStart } from './start.ts';
import { StatementReader } from './statements.ts';
import type { OutputSize } from './tools.ts';
import {
  ifListed,
  noteCutFile,
  notePartialRead,
  outputSizeOf,
  skillCalledBy,
  skillTypedIn,
  toToolUse,
  withListing,
} from './tools.ts';

/** Times are in milliseconds. */
interface TranscriptTurn
  extends Pick<
    HistoryRow,
    'threadId' | 'turnId' | 'newThread' | 'cwd' | 'frontEnd' | 'skill' | 'model' | 'effort' | 'outcome' | 'errorKind'
  > {
  promptId?: string;
  isCopy?: boolean;
  startedAt: number;
  lastSeenAt: number;
  /** The skill in use now, where `skill` is the turn's first. */
  activeSkill?: string;
}

/** Plain data, so that it can be saved with the position. */
interface TranscriptState {
  /** Set when the whole file is one subagent's. */
  subagent?: { agentId: string; type?: string };
  draft?: TranscriptTurn;
  /** By the subagent's id, and the session's own under the empty name. */
  contexts: [agentId: string, context: TranscriptContext][];
  calls?: TranscriptCalls;
  /** The skills that the session has listed. */
  skills?: string[];
}

const agentSchema = z.object({ agentType: skillNameSchema });

class TranscriptReader implements EntryVisitor {
  /** How many messages had no time. */
  undated = 0;
  readonly calls: CallReader;
  readonly totals = new StatementReader();
  private readonly contexts: Map<string, TranscriptContext>;
  private readonly found = new Findings<TranscriptTurn>();

  constructor(
    private readonly path: string,
    private readonly state: TranscriptState,
  ) {
    this.calls = new CallReader(path, state.calls);
    this.contexts = new Map(state.contexts);
  }

  get savedState(): TranscriptState {
    return { ...this.state, contexts: [...this.contexts], calls: this.calls.state };
  }

  private contextOf(agentId = ''): TranscriptContext {
    if (!this.contexts.has(agentId)) this.contexts.set(agentId, newContext(this.state.subagent?.type !== 'fork'));
    return this.contexts.get(agentId) as TranscriptContext;
  }

  private get isStarting(): boolean {
    return !this.state.subagent && !this.contexts.get('')?.last;
  }

  get wantsNotices(): boolean {
    return this.calls.awaitsNotifications;
  }

  takeUnused(line: Buffer, head: string): void {
    if (this.isStarting && isStartRecord(head)) noteStart(this.contextOf(), parseLine(line) ?? {});
  }

  takeResult(result: SkimmedResult, line: Buffer): boolean {
    if (this.calls.needsResult(result, line)) return false;
    this.result(result.toolUseId, result, result.time);
    return true;
  }

  takeEntry(entry: TranscriptEntry, offset: number): void {
    const { type, timestamp } = entry.fields;
    const time = asTime(timestamp);
    if (type === 'cost-state') this.totals.read(entry.fields);
    else if (time !== undefined) this.read(entry, time, offset);
    else if (!entry.isNested && (type === 'assistant' || type === 'user')) this.undated++;
  }

  /** Whether the entry is of the conversation that the file is about, and not of a subagent within it. */
  private isOwn({ agentId, isNested }: TranscriptEntry): boolean {
    return !isNested && (agentId === undefined || this.state.subagent !== undefined);
  }

  /** A fork stamps all the prompts that it copies with its own `promptId`, and keeps theirs in `turnPromptId`. */
  private promptIdIn({ promptId, turnPromptId }: Fields): string | undefined {
    return (this.state.subagent ? undefined : asName(turnPromptId)) ?? asName(promptId);
  }

  private isOpenTurn(fields: Fields): boolean {
    const promptId = this.promptIdIn(fields);
    return promptId !== undefined && promptId === this.state.draft?.promptId;
  }

  private begin({ fields, agentId, isNested }: TranscriptEntry, time: number): TranscriptTurn {
    const { state } = this;
    if (!state.draft && agentId !== undefined && !isNested) {
      const about = readText(this.path.replace(/\.jsonl$/, '.meta.json')) ?? '';
      state.subagent = { agentId, type: parseJsonAs(agentSchema, about)?.agentType };
    }
    const sessionId = fieldsOf(fields.forkedFrom).sessionId ?? fields.sessionId;
    const threadId = asThreadId(sessionId) ?? asThreadId(basename(this.path, '.jsonl')) ?? 'unknown';
    const promptId = this.promptIdIn(fields);
    state.draft = {
      threadId,
      // A subagent's records carry the id of its parent's prompt.
      turnId: (state.subagent ? undefined : promptId) ?? asName(fields.uuid) ?? `${threadId}:${time}`,
      promptId,
      isCopy: isObject(fields.forkedFrom) || promptId !== asName(fields.promptId),
      newThread: !state.subagent && !this.contextOf().last,
      cwd: asLabel(fields.cwd),
      frontEnd: state.subagent ? 'subagent' : asName(fields.entrypoint),
      startedAt: time,
      lastSeenAt: time,
      outcome: 'unknown',
    };
    return state.draft;
  }

  /** The open turn, which an entry of this time belongs to. */
  private current(entry: TranscriptEntry, time: number): TranscriptTurn {
    const draft = this.state.draft ?? this.begin(entry, time);
    draft.lastSeenAt = Math.max(draft.lastSeenAt, time);
    this.found.of(draft);
    return draft;
  }

  private prompt(entry: TranscriptEntry, time: number): void {
    const { isMeta, isCompactSummary, origin, message } = entry.fields;
    if (isMeta || isCompactSummary || !this.isOwn(entry) || fieldsOf(origin).kind === 'task-notification') return;
    const text = textOf(fieldsOf(message).content) ?? '';
    const open = this.state.draft;
    if (open && text.startsWith('[Request interrupted')) this.current(entry, time).outcome = 'user-cancelled';
    if (!isTypedPrompt(text)) return;
    if (!this.isOpenTurn(entry.fields)) this.begin(entry, time);
    const draft = this.current(entry, time);
    draft.activeSkill = skillTypedIn(text) ?? draft.activeSkill;
  }

  private result(toolUseId: string, { bytes, fullBytes, isError }: OutputSize, time: number, record?: Fields): void {
    const call = this.calls.end(toolUseId, time, record);
    if (!call) return;
    const { id, name, file, agentId } = call;
    const context = this.contextOf(agentId);
    context.outputs.push({ tool: name, bytes, fullBytes, isError, read: file ? { id, file } : undefined });
    if (fullBytes) noteCutFile(context, file);
  }

  private add(draft: TranscriptTurn, request: ModelRequest): void {
    this.found.addRequest(draft, request);
    this.totals.noteRequest(request);
  }

  private request({ fields, agentId }: TranscriptEntry, draft: TranscriptTurn, time: number): ModelRequest | undefined {
    const { usage } = fieldsOf(fields.message);
    if (!isObject(usage)) return undefined;
    const subagent = agentId === undefined ? undefined : this.state.subagent?.type;
    const { threadId, turnId } = draft;
    const place = { context: this.contextOf(agentId), threadId, turnId, agentId, subagent };
    const { request, advice, formerIds } = readResponse(fields, usage, place, time);
    for (const id of formerIds) this.found.of(draft).copies.push({ id, time });
    for (const each of advice) this.add(draft, each);
    this.add(draft, request);
    this.totals.noteWork(time);
    return request;
  }

  /** Ends a compaction at the message after its boundary, which is the summary. */
  private endCompaction(entry: TranscriptEntry): void {
    const context = this.contextOf(entry.agentId);
    if (!context.compaction) return;
    const { request, isManual } = context.compaction;
    const { isCompactSummary, message } = entry.fields;
    context.compaction = undefined;
    // `/compact` is a turn of its own, whose prompt is written only after the summary.
    if (isManual && isCompactSummary && this.isOwn(entry) && !this.isOpenTurn(entry.fields)) {
      Object.assign(this.begin(entry, request.time), { model: request.source.model, outcome: 'ok' });
    }
    const summary = isCompactSummary ? textOf(fieldsOf(message).content) : undefined;
    this.add(this.current(entry, request.time), withSummary(request, summary ?? ''));
  }

  private call(block: Fields, entry: TranscriptEntry, request: ModelRequest | undefined, place: CallPlace): void {
    const { draft, skills, subagent } = this.state;
    const isNew = this.calls.begin(block, entry, place, subagent?.type);
    const skill = skillCalledBy(block, skills);
    if (request && isNew)
      addToolUse(request, skill ? skillUse(skill) : toToolUse(block, this.contextOf(entry.agentId)));
    if (skill && draft && this.isOwn(entry)) draft.activeSkill = skill;
  }

  private response(entry: TranscriptEntry, time: number, offset: number): void {
    const { fields } = entry;
    const { content, stop_reason: stopReason } = fieldsOf(fields.message);
    const { skills, draft: open } = this.state;
    // The list of skills follows the first prompt.
    if (open) open.activeSkill = ifListed(open.activeSkill, skills);
    if (isSynthetic(fieldsOf(fields.message)) || fields.isApiErrorMessage) {
      const isFailure = fields.isApiErrorMessage && this.isOwn(entry);
      if (isFailure) Object.assign(this.current(entry, time), classifyError(textOf(content) ?? ''));
      return;
    }
    const draft = this.current(entry, time);
    const request = this.request(entry, draft, time);
    const skill = asName(fields.attributionSkill) ?? draft.activeSkill;
    const blocks = blocksIn(fields);
    for (const block of blocks)
      if (block.type === 'tool_use') this.call(block, entry, request, { time, offset, skill });
    if (!this.isOwn(entry)) return;
    draft.skill ??= skill;
    draft.model = request?.source.model ?? draft.model;
    draft.effort = request?.source.effort ?? draft.effort;
    // Older versions record no reason for stopping.
    const isAnswer = stopReason
      ? stopReason !== 'tool_use'
      : blocks.at(-1)?.type === 'text' || typeof content === 'string';
    draft.outcome = isAnswer ? 'ok' : 'unknown';
    draft.errorKind = undefined;
  }

  private read(entry: TranscriptEntry, time: number, offset: number): void {
    const { fields, agentId } = entry;
    const { type } = fields;
    this.totals.note(fields, time);
    if (type === 'assistant' || type === 'user') this.endCompaction(entry);
    if (type === 'assistant') this.response(entry, time, offset);
    const results = type === 'user' ? blocksOf(fields, 'tool_result') : [];
    for (const block of results) this.result(String(block.tool_use_id), outputSizeOf(block), time, fields);
    if (type === 'assistant' || results.length > 0) return;
    if (type === 'user') this.prompt(entry, time);
    if (type === 'call-started') this.calls.noteStart(fields.toolUseId, time);
    if (type === 'attachment') this.state.skills = withListing(this.state.skills, fieldsOf(fields.attachment));
    if (type === 'attachment' && this.isStarting) noteStart(this.contextOf(), fields);
    if (type === 'attachment') notePartialRead(this.contextOf(agentId), fieldsOf(fields.attachment));
    if (fields.subtype === 'compact_boundary') readBoundary(fields, this.contextOf(agentId), time);
    this.calls.readNotifications(fields, time);
  }

  finish(): SeenTurn[] {
    return [...this.found].map(([{ promptId, isCopy, activeSkill, startedAt, lastSeenAt, ...known }, findings]) => ({
      row: {
        ts: isoTime(lastSeenAt),
        observer: 'history',
        agent: 'claude',
        origin: 'direct',
        startedAt: isoTime(startedAt),
        elapsedMs: known.outcome === 'unknown' ? undefined : lastSeenAt - startedAt,
        ...known,
      },
      ...findings,
      isCopy,
      needsTokens: known.errorKind === undefined,
      parent: this.state.subagent && { turnId: promptId, threadIds: [known.threadId] },
    }));
  }
}

export const readTranscript: FileReader = (path, end, from) => {
  const reader = new TranscriptReader(path, (from?.state as TranscriptState | undefined) ?? { contexts: [] });
  const { skippedLines, offset } = forEachEntry(path, reader, { from: from?.offset ?? 0, to: end });
  return {
    turns: reader.finish(),
    calls: reader.calls.finish(),
    shellRuns: reader.calls.shellRuns,
    statements: reader.totals.statements,
    position: { offset, state: reader.savedState },
    skippedLines: skippedLines + reader.undated,
  };
};
