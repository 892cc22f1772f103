// Makes requests of a transcript's responses and compactions.

import { type ModelRequest, type RequestSource, type Role, requestId, type Usage } from '../../../log/request.ts';
import { totalTokens } from '../../../log/row.ts';
import { HOUR_MS, MINUTE_MS } from '../../../system/time.ts';
import { compact, type ModelContext, newContext, nextRequest } from '../../context.ts';
import { asCount, asLabel, asModel, asName, asText, type Fields, fieldsOf, listOf } from '../../fields.ts';
import { toClaudeTokens } from './records.ts';

/** What tells the response whose records are being read from the next one. */
interface ResponseKey {
  id: string;
  messageId: string;
  /** What newer versions call the request. */
  reference?: string;
  turnId: string;
  time: number;
  inputTokens: number;
  /** It has given its reason for stopping. */
  hasEnded: boolean;
}

export interface TranscriptContext extends ModelContext {
  response?: ResponseKey;
  /** A compaction whose summary is yet to be read. */
  compaction?: { request: ModelRequest; isManual: boolean };
}

export interface ResponsePlace {
  context: TranscriptContext;
  threadId: string;
  turnId: string;
  agentId?: string;
  /** The kind of subagent. */
  subagent?: string;
}

const BYTES_PER_TOKEN = 4;
const SHORT_CACHE_MS = 5 * MINUTE_MS;
/** An id that is at least this long is taken to be random. */
const RANDOM_ID_CHARS = 20;

function toClaudeUsage(usage: Fields): Usage {
  const { inputTokens, cachedInputTokens, outputTokens, reasoningTokens } = toClaudeTokens(usage);
  const cacheWriteTokens = asCount(usage.cache_creation_input_tokens);
  const cacheWrite1hTokens = Math.min(
    cacheWriteTokens,
    asCount(fieldsOf(usage.cache_creation).ephemeral_1h_input_tokens),
  );
  return { inputTokens, cachedInputTokens, cacheWriteTokens, cacheWrite1hTokens, outputTokens, reasoningTokens };
}

/** Absent for the standard tier. */
function tierOf({ speed, service_tier: tier }: Fields): string | undefined {
  if (speed === 'fast') return speed;
  return tier === 'standard' ? undefined : asName(tier);
}

/** Absent where the response says `global`, `not_available` or nothing. */
const regionOf = ({ inference_geo: region }: Fields): string | undefined =>
  typeof region === 'string' && /^[a-z]{2}(-[a-z\d]{1,12}){0,2}$/.test(region) ? region : undefined;

/** A response that made several passes over its context reports their sum. The last pass has the context's size. */
function contextTokensOf({ iterations }: Fields): number | undefined {
  const passes = listOf(iterations).filter((pass) => fieldsOf(pass).type === 'message');
  return passes.length > 1 ? toClaudeTokens(fieldsOf(passes.at(-1))).inputTokens : undefined;
}

/** A response can consult another model, whose tokens are in none of the response's own counts. */
const advisorsIn = ({ iterations }: Fields): Fields[] =>
  listOf(iterations)
    .map(fieldsOf)
    .filter(({ type }) => type === 'advisor_message');

function roleOf({ agentId, subagent }: ResponsePlace): Role {
  if (agentId === undefined) return 'main';
  if (agentId.startsWith('acompact')) return 'compaction';
  return subagent === 'fork' ? 'forked-subagent' : 'subagent';
}

/** Detects an API proxy, which may give every response the same id: by the id's shape, or by a missing request id. */
function isRelayed(messageId: string, fields: Fields): boolean {
  if (fields.requestRef !== undefined && fields.requestId === undefined) return !/^msg_(bdrk|vrtx)_/.test(messageId);
  return !messageId.startsWith('msg_') && messageId.length < RANDOM_ID_CHARS;
}

/** Whether a record that repeats the open response's message id is a new response. Tool results in between do not tell. */
function beginsAnother(
  open: ResponseKey,
  seen: ResponseKey,
  { outputs }: ModelContext,
  isUnreliable: boolean,
): boolean {
  if (open.reference && seen.reference) return open.reference !== seen.reference;
  const isInLaterTurn = open.turnId !== seen.turnId && seen.time > open.time;
  if (isUnreliable && isInLaterTurn) return true;
  const hasOtherInput = open.inputTokens > 0 && seen.inputTokens > 0 && open.inputTokens !== seen.inputTokens;
  return hasOtherInput && (isInLaterTurn || outputs.length > 0 || (isUnreliable && open.hasEnded));
}

/** The request's id. Behind a proxy, `formerId` is the one that comes from the message id alone. */
function identify(
  fields: Fields,
  place: ResponsePlace,
  time: number,
  inputTokens: number,
): { id: string; formerId?: string } {
  const { context, turnId } = place;
  const { id, stop_reason: stopReason } = fieldsOf(fields.message);
  const messageId = asText(id ?? fields.uuid) ?? `${turnId} ${time}`;
  const reference = asLabel(fields.requestRef ?? fields.requestId);
  const seen = { id: '', messageId, reference, turnId, time, inputTokens, hasEnded: Boolean(stopReason) };
  const open = context.response;
  const isUnreliable = isRelayed(messageId, fields);
  const isRepeat = open?.messageId === messageId;
  if (isRepeat && !beginsAnother(open, seen, context, isUnreliable)) {
    open.inputTokens = inputTokens || open.inputTokens;
    open.hasEnded ||= seen.hasEnded;
    return { id: open.id };
  }
  // A fork's copy keeps the reference and the record's id.
  const name = isUnreliable || isRepeat ? `${messageId} ${reference ?? asText(fields.uuid) ?? time}` : messageId;
  seen.id = requestId(name);
  context.response = seen;
  return { id: seen.id, formerId: isUnreliable && inputTokens > 0 ? requestId(messageId) : undefined };
}

function sourceOf(fields: Fields, reported: Fields, place: ResponsePlace): RequestSource {
  const branch = asLabel(fields.gitBranch);
  return {
    contextId: place.agentId ?? place.threadId,
    role: roleOf(place),
    subagent: place.subagent,
    model: asModel(fieldsOf(fields.message).model),
    effort: asName(fields.effort),
    serviceTier: tierOf(reported),
    region: regionOf(reported),
    branch: branch && branch !== 'HEAD' ? branch : undefined,
  };
}

const adviceId = (responseId: string, index: number): string => requestId(`${responseId} ${index}`);

/**
 * Each block of a response has a record of its own, which repeats the usage so far. `advice` are its requests to an
 * advisor model. `formerIds` are the ids under which release 0.2.0 logged all these, where they differ.
 */
export function readResponse(fields: Fields, reported: Fields, place: ResponsePlace, time: number) {
  const { context } = place;
  const usage = toClaudeUsage(reported);
  const { id, formerId } = identify(fields, place, time, usage.inputTokens);
  let request = context.last;
  if (request?.id !== id) {
    // Claude Code sometimes writes old records again. They must not pass for the context's latest.
    const isReplay = request !== undefined && time < request.time;
    const source = sourceOf(fields, reported, place);
    request = nextRequest(isReplay ? newContext(false) : context, { id, time, source, usage });
  } else {
    // A response names its tier and its region only once it is complete.
    const { serviceTier = tierOf(reported), region = regionOf(reported) } = request.source;
    if (serviceTier || region) request.source = { ...request.source, serviceTier, region };
  }
  if (totalTokens(usage) >= totalTokens(request.usage)) {
    request.usage = usage;
    request.contextTokens = contextTokensOf(reported);
    request.webSearches = asCount(fieldsOf(reported.server_tool_use).web_search_requests) || undefined;
  }
  const { time: begunAt, source } = request;
  const advice = advisorsIn(reported).map((advisor, index) => {
    const own = { contextId: adviceId(id, index), role: 'advisor' as const, model: asModel(advisor.model) };
    return nextRequest(newContext(false), {
      id: own.contextId,
      time: begunAt,
      source: { ...own, region: source.region, branch: source.branch },
      usage: toClaudeUsage(advisor),
    });
  });
  const formerIds = formerId ? [formerId, ...advice.map((_, index) => adviceId(formerId, index))] : [];
  return { request, advice, formerIds };
}

/** A compaction has no record of its request. This estimates its input, and does not advance the context's `seq`. */
export function readBoundary({ uuid, compactMetadata }: Fields, context: TranscriptContext, time: number): void {
  compact(context);
  const { last } = context;
  const { preTokens, durationMs, trigger } = fieldsOf(compactMetadata);
  const inputTokens = asCount(preTokens);
  // A file that begins with a boundary has only copied it.
  if (!last || time < last.time || inputTokens === 0) return;
  const { cachedInputTokens, cacheWriteTokens, cacheWrite1hTokens } = last.usage;
  const lifetime = cacheWrite1hTokens > 0 ? HOUR_MS : SHORT_CACHE_MS;
  const isWarm = cachedInputTokens + cacheWriteTokens > 0 && time - asCount(durationMs) - last.time <= lifetime;
  const request = nextRequest(newContext(false), {
    id: requestId(`compaction ${asText(uuid) ?? time}`),
    time,
    source: { ...last.source, role: 'compaction' },
    usage: { ...toClaudeUsage({}), inputTokens, cachedInputTokens: isWarm ? inputTokens : 0 },
  });
  Object.assign(request, { seq: last.seq, idleMs: time - last.time, contextTokens: inputTokens, isEstimate: true });
  context.compaction = { request, isManual: trigger === 'manual' };
}

export const withSummary = (request: ModelRequest, summary: string): ModelRequest => ({
  ...request,
  usage: { ...request.usage, outputTokens: Math.ceil(Buffer.byteLength(summary) / BYTES_PER_TOKEN) },
});
