// Reads a transcript's turns, requests and delegations, from its start or from where an earlier reading stopped.

import { basename } from 'node:path';
import * as z from 'zod/mini';
import type { ModelRequest, Role } from '../../../log/request.ts';
import { requestId } from '../../../log/request.ts';
import { totalTokens } from '../../../log/row.ts';
import { readText } from '../../../system/files.ts';
import { forEachJsonLine } from '../../../system/lines.ts';
import { isoTime } from '../../../system/time.ts';
import { parseJsonAs } from '../../../system/validate.ts';
import { skillNameSchema } from '../../../system/vocabulary.ts';
import type { ModelContext } from '../../context.ts';
import { addToolUse, compact, newContext, nextRequest } from '../../context.ts';
import type { Fields } from '../../fields.ts';
import { asLabel, asName, asText, asThreadId, asTime, fieldsOf, isObject } from '../../fields.ts';
import type { FileReader, HistoryRow, SeenTurn } from '../../history.ts';
import { classifyError } from '../failure.ts';
import { textOf } from '../tool-call.ts';
import { isTypedPrompt } from '../transcript-records.ts';
import type { CallState } from './calls.ts';
import { CallReader } from './calls.ts';
import type { TranscriptRecord } from './lines.ts';
import { blocksIn, headOf, isLongNotice, isUnused, parseRecord, skimResult, toEntry } from './lines.ts';
import {
  advisorsIn,
  ifListed,
  noteLoaded,
  resultBytes,
  skillCalledBy,
  skillTypedIn,
  tierOf,
  toClaudeUsage,
  toToolUse,
  withListing,
} from './messages.ts';

/** Times are in milliseconds. */
interface Draft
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
interface State {
  /** Set when the whole file is one subagent's. */
  subagent?: { agentId: string; type?: string };
  draft?: Draft;
  /** By the subagent's id, and the session's own under the empty name. */
  contexts: [agentId: string, context: ModelContext][];
  calls?: CallState;
  /** The skills that the session has listed. */
  skills?: string[];
}

const agentSchema = z.object({ agentType: skillNameSchema });

function roleOf(agentId: string | undefined, type: string | undefined): Role {
  if (agentId === undefined) return 'main';
  if (agentId.startsWith('acompact')) return 'compaction';
  return type === 'fork' ? 'forked-subagent' : 'subagent';
}

class TranscriptReader {
  readonly calls: CallReader;
  private readonly contexts: Map<string, ModelContext>;
  /** The turns that this reading has met, with their new requests. */
  private readonly found = new Map<Draft, ModelRequest[]>();

  /** A response's records follow each other, and need only one hash. */
  private latest = { name: '', id: requestId('') };

  constructor(
    private readonly path: string,
    private readonly state: State,
  ) {
    this.calls = new CallReader(path, state.calls);
    this.contexts = new Map(state.contexts);
  }

  get savedState(): State {
    return { ...this.state, contexts: [...this.contexts], calls: this.calls.state };
  }

  private contextOf(agentId = ''): ModelContext {
    const context = this.contexts.get(agentId) ?? newContext(this.state.subagent?.type !== 'fork');
    this.contexts.set(agentId, context);
    return context;
  }

  private requestsOf(draft: Draft): ModelRequest[] {
    const requests = this.found.get(draft) ?? [];
    this.found.set(draft, requests);
    return requests;
  }

  /** Whether the entry is of the conversation that the file is about, and not of a subagent within it. */
  private isOwn({ agentId, isNested }: TranscriptRecord): boolean {
    return !isNested && (agentId === undefined || this.state.subagent !== undefined);
  }

  /** A fork stamps all the prompts that it copies with its own `promptId`, and keeps theirs in `turnPromptId`. */
  private promptIdIn({ promptId, turnPromptId }: Fields): string | undefined {
    return (this.state.subagent ? undefined : asName(turnPromptId)) ?? asName(promptId);
  }

  private begin({ fields, agentId, isNested }: TranscriptRecord, time: number): Draft {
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
  private current(entry: TranscriptRecord, time: number): Draft {
    const draft = this.state.draft ?? this.begin(entry, time);
    draft.lastSeenAt = Math.max(draft.lastSeenAt, time);
    this.requestsOf(draft);
    return draft;
  }

  private prompt(entry: TranscriptRecord, time: number): void {
    const { isMeta, isCompactSummary, origin, message } = entry.fields;
    if (isMeta || isCompactSummary || !this.isOwn(entry) || fieldsOf(origin).kind === 'task-notification') return;
    const text = textOf(fieldsOf(message).content) ?? '';
    const open = this.state.draft;
    if (open && text.startsWith('[Request interrupted')) this.current(entry, time).outcome = 'user-cancelled';
    if (!isTypedPrompt(text)) return;
    const promptId = this.promptIdIn(entry.fields);
    if (!open || promptId === undefined || promptId !== open.promptId) this.begin(entry, time);
    const draft = this.current(entry, time);
    draft.activeSkill = skillTypedIn(text) ?? draft.activeSkill;
  }

  result(toolUseId: string, bytes: number, time: number, record?: Fields): void {
    const call = this.calls.end(toolUseId, time, record);
    if (call) this.contextOf(call.agentId).outputs.push({ tool: call.name, bytes });
  }

  private idOf(name: string): string {
    if (name !== this.latest.name) this.latest = { name, id: requestId(name) };
    return this.latest.id;
  }

  /** Each block of a response has a record of its own, which repeats the usage so far. */
  private request({ fields, agentId }: TranscriptRecord, draft: Draft, time: number): ModelRequest | undefined {
    const message = fieldsOf(fields.message);
    if (!isObject(message.usage)) return undefined;
    const context = this.contextOf(agentId);
    const id = this.idOf(asText(message.id ?? fields.uuid) ?? `${draft.turnId} ${time}`);
    const usage = toClaudeUsage(message.usage);
    let request = context.last;
    if (request?.id !== id) {
      const subagent = agentId === undefined ? undefined : this.state.subagent?.type;
      const source = {
        contextId: agentId ?? draft.threadId,
        role: roleOf(agentId, subagent),
        subagent,
        model: asName(message.model),
        effort: asName(fields.effort),
        serviceTier: tierOf(message.usage),
      };
      // Claude Code sometimes writes old records again. They must not pass for the context's latest.
      const isReplay = request !== undefined && time < request.time;
      request = nextRequest(isReplay ? newContext(false) : context, { id, time, source, usage });
    } else if (totalTokens(usage) >= totalTokens(request.usage)) {
      request.usage = usage;
      const serviceTier = request.source.serviceTier ?? tierOf(message.usage);
      if (serviceTier) request.source = { ...request.source, serviceTier };
    }
    const requests = this.requestsOf(draft);
    for (const [index, advisor] of advisorsIn(message.usage).entries()) {
      const adviceId = requestId(`${id} ${index}`);
      const source = { contextId: adviceId, role: 'advisor' as const, model: asName(advisor.model) };
      requests.push(
        nextRequest(newContext(false), { id: adviceId, time: request.time, source, usage: toClaudeUsage(advisor) }),
      );
    }
    if (requests.at(-1) !== request) requests.push(request);
    return request;
  }

  private response(entry: TranscriptRecord, time: number, offset: number): void {
    const { fields, agentId } = entry;
    const { model, content, stop_reason: stopReason } = fieldsOf(fields.message);
    const { skills, draft: open } = this.state;
    // The list of skills follows the first prompt.
    if (open) open.activeSkill = ifListed(open.activeSkill, skills);
    // Claude Code words an error or a notice as a message that no model wrote.
    if (model === '<synthetic>' || fields.isApiErrorMessage) {
      const isFailure = fields.isApiErrorMessage && this.isOwn(entry);
      if (isFailure) Object.assign(this.current(entry, time), classifyError(textOf(content) ?? ''));
      return;
    }
    const draft = this.current(entry, time);
    const request = this.request(entry, draft, time);
    const skill = asName(fields.attributionSkill) ?? draft.activeSkill;
    const subagent = agentId && (asName(fields.attributionAgent) ?? this.state.subagent?.type);
    const blocks = blocksIn(fields);
    for (const block of blocks.filter(({ type }) => type === 'tool_use')) {
      const isNew = this.calls.begin(block, offset, { agentId, time, cwd: asLabel(fields.cwd), skill, subagent });
      if (request && isNew) addToolUse(request, toToolUse(block, skills));
      if (this.isOwn(entry)) draft.activeSkill = skillCalledBy(block, skills) ?? draft.activeSkill;
    }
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

  read(entry: TranscriptRecord, time: number, offset: number): void {
    const { fields, agentId } = entry;
    const { type } = fields;
    if (type === 'assistant') this.response(entry, time, offset);
    const results = type === 'user' ? blocksIn(fields).filter((block) => block.type === 'tool_result') : [];
    for (const block of results) this.result(String(block.tool_use_id), resultBytes(block), time, fields);
    if (type === 'assistant' || results.length > 0) return;
    if (type === 'user') this.prompt(entry, time);
    if (type === 'call-started') this.calls.noteStart(fields.toolUseId, time);
    if (type === 'attachment') this.state.skills = withListing(this.state.skills, fieldsOf(fields.attachment));
    if (type === 'attachment' && agentId === undefined) noteLoaded(this.contextOf(), fieldsOf(fields.attachment));
    if (fields.subtype === 'compact_boundary') compact(this.contextOf(agentId));
    this.calls.readNotifications(fields, time);
  }

  finish(): SeenTurn[] {
    return [...this.found].map(([{ promptId, isCopy, activeSkill, startedAt, lastSeenAt, ...known }, requests]) => ({
      row: {
        ts: isoTime(lastSeenAt),
        observer: 'history',
        agent: 'claude',
        origin: 'direct',
        startedAt: isoTime(startedAt),
        elapsedMs: known.outcome === 'unknown' ? undefined : lastSeenAt - startedAt,
        ...known,
      },
      requests,
      isCopy,
      needsTokens: known.errorKind === undefined,
      parent: this.state.subagent && { turnId: promptId, threadIds: [known.threadId] },
    }));
  }
}

export const readTranscript: FileReader = (path, end, from) => {
  const reader = new TranscriptReader(path, (from?.state as State | undefined) ?? { contexts: [] });
  let damaged = 0;
  const visit = (line: Buffer, offset: number): undefined => {
    const head = headOf(line);
    if (isUnused(head) || (!reader.calls.awaitsNotifications && isLongNotice(line, head))) return;
    const result = skimResult(line, head);
    if (result && !reader.calls.needsResult(result, line)) {
      reader.result(result.toolUseId, result.bytes, result.time);
      return;
    }
    const record = parseRecord(line, head);
    const entry = toEntry(record ?? {});
    const time = asTime(entry.fields.timestamp);
    if (time !== undefined) reader.read(entry, time, offset);
    else if (record ? record.type === 'assistant' || record.type === 'user' : head.trim() !== '') damaged++;
  };
  const { overlong, offset } = forEachJsonLine(path, visit, { from: from?.offset ?? 0, to: end });
  return {
    turns: reader.finish(),
    calls: reader.calls.finish(),
    shellRuns: reader.calls.shellRuns,
    position: { offset, state: reader.savedState },
    skippedLines: damaged + overlong,
  };
};
