// Writes rollouts and transcripts in the agents' own layouts. The end-to-end tests check the same against the real programs.
import { put } from './scratch.ts';

export const T0 = Date.parse('2026-05-20T10:00:00Z');
export const iso = (time) => new Date(time).toISOString();
export const toLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');

let serial = 0;
/** A version 7 UUID, which begins with its time. */
export function idAt(time) {
  const hex = time.toString(16).padStart(12, '0');
  return `${hex.slice(0, 8)}-${hex.slice(8)}-7000-8000-${(++serial).toString(16).padStart(12, '0')}`;
}

const usage = (input, output) => ({
  input_tokens: input,
  cached_input_tokens: Math.floor(input / 2),
  output_tokens: output,
  reasoning_output_tokens: Math.floor(output / 2),
  total_tokens: input + output,
});

/** `style` is `records` (a usage record for each response), `totals` (running totals only) or `bare` (no turn ids either). */
export class Rollout {
  records = [];
  turnIds = [];
  total = [0, 0];

  constructor({ at = T0, style = 'records', cwd = '/work/app', ...meta }: Record<string, unknown> = {}) {
    Object.assign(this, { id: idAt(at), createdAt: at, now: at, style, cwd });
    this.add('session_meta', { id: this.id, timestamp: iso(at), cwd, source: 'exec', ...meta });
  }

  add(type, payload) {
    this.records.push({ timestamp: iso(this.now), type, payload });
    return this;
  }

  event(type, fields = {}) {
    return this.add('event_msg', { type, ...fields });
  }

  begin({ at = this.now + 100, prompt = 'a secret prompt', model = 'model-a', sandbox = 'read-only', root } = {}) {
    this.now = this.begunAt = at;
    this.turnIds.push(idAt(at));
    if (this.style !== 'bare') this.event('task_started', { turn_id: this.turnIds.at(-1), root_turn_id: root });
    this.add('turn_context', { cwd: this.cwd, model, effort: 'high', sandbox_policy: { type: sandbox } });
    return this.event('user_message', { message: prompt });
  }

  respond(input, output, limits = null) {
    this.now += 2000;
    this.total = [this.total[0] + input, this.total[1] + output];
    this.last = usage(input, output);
    if (this.style === 'records') this.record(input, output);
    return this.snapshot(limits);
  }

  record(input, output) {
    const response = { thread_id: this.id, response_id: `resp_${++serial}`, usage: usage(input, output) };
    return this.add('token_usage_record', response);
  }

  snapshot(limits = null) {
    const info = {
      total_token_usage: usage(...this.total),
      last_token_usage: this.last,
      model_context_window: 258_400,
    };
    return this.event('token_count', { info, rate_limits: limits });
  }

  /** Codex zeroes the running totals, and sets their sum to the window's size. */
  overflow() {
    this.total = [0, 0];
    const full = { ...usage(0, 0), total_tokens: 258_400 };
    this.event('token_count', { info: { total_token_usage: full, last_token_usage: full } });
    return this.end({ last_agent_message: null });
  }

  end(fields = {}) {
    this.now += 100;
    if (this.style === 'bare') return this;
    const ending = { last_agent_message: 'a secret answer', duration_ms: this.now - this.begunAt, ...fields };
    return this.event('task_complete', { turn_id: this.turnIds.at(-1), ...ending });
  }

  turn(input, output, options = {}) {
    return this.begin(options).respond(input, output, options.limits).end();
  }

  /** A thread that begins with a copy of this one's records under new timestamps. */
  fork(meta = {}) {
    const fork = new Rollout({ at: this.now + 50, style: this.style, forked_from_id: this.id, ...meta });
    for (const { type, payload } of this.records) fork.add(type, payload);
    return Object.assign(fork, { total: this.total, last: this.last });
  }

  subagent({ copies = false } = {}) {
    const meta = { source: { subagent: { thread_spawn: { parent_thread_id: this.id } } } };
    return copies ? this.fork(meta) : new Rollout({ at: this.now + 50, style: this.style, ...meta });
  }

  path(world, folder = `sessions/${iso(this.createdAt).slice(0, 10).replaceAll('-', '/')}`) {
    return world.codexPath(folder, `rollout-${iso(this.createdAt).slice(0, 19).replaceAll(':', '-')}-${this.id}.jsonl`);
  }

  save(world, folder?) {
    put(this.path(world, folder), toLines(this.records));
    return this;
  }
}

export class Transcript {
  records = [];

  constructor(readonly common = {}) {}

  add(at, record) {
    this.records.push({ ...record, timestamp: iso(at), cwd: '/work/app', ...this.common });
    return this;
  }

  use(at, name, input, extra = {}) {
    this.lastId = `toolu_${++serial}`;
    const content = [{ type: 'tool_use', id: this.lastId, name, input }];
    return this.add(at, { type: 'assistant', message: { role: 'assistant', content }, ...extra });
  }

  bash(at, command, extra?) {
    return this.use(at, 'Bash', { command }, extra);
  }

  result(at, text, { isError, ...extra } = {}) {
    const content = [{ type: 'tool_result', tool_use_id: this.lastId, content: text, is_error: isError }];
    return this.add(at, { type: 'user', message: { role: 'user', content }, ...extra });
  }

  /** An MCP call around a rollout's latest turn. */
  delegate(rollout, extra?) {
    const isReply = rollout.turnIds.length > 1;
    const input = { prompt: 'a secret prompt', threadId: isReply ? rollout.id : undefined };
    this.use(rollout.begunAt - 20, `mcp__codex__codex${isReply ? '-reply' : ''}`, input, extra);
    return this.result(rollout.now + 20, JSON.stringify({ threadId: rollout.id, content: 'a secret answer' }));
  }

  notify(at, taskId, status, result = '') {
    const fields = `<task-id>${taskId}</task-id><status>${status}</status>${result && `<result>${result}</result>`}`;
    return this.add(at, { type: 'queue-operation', content: `<task-notification>${fields}</task-notification>` });
  }

  save(world, name = 'session') {
    put(world.claudePath('projects', '-work-app', `${name}.jsonl`), toLines(this.records));
    return this;
  }
}

/** A session of Claude Code's own, with its records laid out as Claude Code writes them. */
export class Session {
  records = [];

  constructor({ at = T0, id = idAt(at), agentId, cwd = '/work/app' }: Record<string, unknown> = {}) {
    Object.assign(this, { id, agentId, cwd, now: at });
  }

  add(record, after = {}) {
    this.now += 1000;
    const { id: sessionId, agentId, cwd } = this;
    const common = { uuid: idAt(this.now), timestamp: iso(this.now), cwd, sessionId };
    this.records.push({ parentUuid: null, isSidechain: Boolean(agentId), agentId, ...record, ...common, ...after });
    return this;
  }

  prompt(content = 'a secret prompt', promptId = idAt(this.now)) {
    this.promptId = promptId;
    return this.add({ promptId, type: 'user', message: { role: 'user', content } });
  }

  /** One response: a record for its text, and one for each call, whose usage grows as the response streams in. */
  respond(input, output, { calls = [], model = 'claude-a', usage = {} } = {}) {
    const id = `msg_${++serial}`;
    const uses = calls.map(([name, input = {}]) => ({ type: 'tool_use', id: `toolu_${++serial}`, name, input }));
    this.callIds = uses.map((use) => use.id);
    for (const [index, block] of [{ type: 'text', text: 'a secret answer' }, ...uses].entries()) {
      const isLast = index === uses.length;
      const stop_reason = isLast ? (uses.length > 0 ? 'tool_use' : 'end_turn') : null;
      const tokens = { input_tokens: input, output_tokens: isLast ? output : 0, ...usage };
      this.add({
        message: { model, id, role: 'assistant', content: [block], stop_reason, usage: tokens },
        type: 'assistant',
      });
    }
    return this;
  }

  result(content = 'a secret output', extra = {}) {
    const block = { tool_use_id: this.callIds.shift(), type: 'tool_result', content, ...extra };
    return this.add({ type: 'user', message: { role: 'user', content: [block] } });
  }

  turn(input, output) {
    return this.prompt().respond(input, output);
  }

  subagent() {
    const child = new Session({ at: this.now, id: this.id, agentId: `a${++serial}` });
    return child.prompt('a secret task', this.promptId);
  }

  /** Older versions repeat some of a subagent's records in its parent's file. */
  nest({ agentId, records }, from = 0) {
    for (const { type, message, timestamp } of records.slice(from)) {
      this.add({ type: 'progress', data: { message: { type, message, timestamp }, type: 'agent_progress', agentId } });
    }
    return this;
  }

  fork() {
    const fork = new Session({ at: this.now });
    fork.records = this.records.map((record) => ({ ...record, sessionId: fork.id }));
    return fork;
  }

  path(world) {
    const name = this.agentId ? `${this.id}/subagents/agent-${this.agentId}` : this.id;
    return world.claudePath('projects', '-work-app', `${name}.jsonl`);
  }

  save(world) {
    put(this.path(world), toLines(this.records));
    return this;
  }
}
