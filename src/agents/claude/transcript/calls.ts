// Follows a transcript's tool calls to their results, and finds those that handed a turn to Codex.

import type { Row } from '../../../log/row.ts';
import { UserError } from '../../../system/errors.ts';
import { MAY_SHOW_RUN } from '../../codex/printed.ts';
import { asLabel, asName, asText, type Fields, fieldsOf } from '../../fields.ts';
import type { SeenCall, ShellRun } from '../../history.ts';
import { completedRow, type Delegation, delegationsIn, readShellResult, taskNotificationsIn } from '../delegation.ts';
import { type CallEnding, isShellTool, scriptOf, textOf } from '../tool-call.ts';
import { blocksIn, blocksOf, entryAt, type SkimmedResult, type TranscriptEntry } from './records.ts';
import { fileReadBy } from './tools.ts';

export type CallPlace = Pick<OpenCall, 'time' | 'offset' | 'skill'>;

/** A call that has no result yet. Saved state must hold no text, so its input is reread from `offset` when needed. */
interface OpenCall extends Pick<Row, 'cwd' | 'skill' | 'subagent'> {
  id: string;
  name: string;
  agentId?: string;
  time: number;
  offset: number;
  namesCodex: boolean;
  /** Set for a Read, as a hash. */
  file?: string;
}

/** Plain data, so that a reader can save it with its position. */
export interface TranscriptCalls {
  open: OpenCall[];
  /** The delegations that run on as background tasks. */
  tasks: [taskId: string, row: Row][];
  /** When the latest calls really began, after any wait for permission. This can be written before the call is. */
  starts: [toolUseId: string, time: number][];
}

const KEPT_STARTS = 16;
const TELLS_MORE = new RegExp(`${MAY_SHOW_RUN.source}| background `);

const NEVER_RAN = /^(<tool_use_error>|PreToolUse:|Permission (to use|for this) |Claude requested permissions)/;
const STOPPED = /^(The user doesn't want to|\[Request interrupted by user)/;
const SHELL_TASK = /(?:^Command running in background with ID: |was moved to the background \(ID: )(\w+)/;

interface CallResult extends CallEnding {
  /** The record does not tell whether the call was refused or stopped while it ran. */
  mayNotHaveRun?: boolean;
}

/** A call's result as a hook would have been given it. Undefined for a call that was denied. */
function readResult(tool: string, block: Fields, record: Fields): CallResult | undefined {
  const shown = textOf(block.content) ?? '';
  if (block.is_error === true) {
    if (record.toolCallEnded === 'stopped_during_run') return { error: shown, wasInterrupted: true };
    if (typeof record.toolDenialKind === 'string' || NEVER_RAN.test(shown)) return undefined;
    return STOPPED.test(shown) ? { error: shown, wasInterrupted: true, mayNotHaveRun: true } : { error: shown };
  }
  const reply = fieldsOf(fieldsOf(record.mcpMeta).structuredContent);
  // A subagent's transcript has only what the model was shown.
  const fromShown = isShellTool(tool) ? { stdout: shown, backgroundTaskId: shown.match(SHELL_TASK)?.[1] } : shown;
  return { response: typeof reply.threadId === 'string' ? reply : (record.toolUseResult ?? fromShown) };
}

function namesCodex({ name, input }: Fields): boolean {
  return asText(isShellTool(name) ? fieldsOf(input).command : name)?.includes('codex') === true;
}

const inputOf = (path: string, { id, offset }: OpenCall): unknown =>
  blocksIn(entryAt(path, offset).fields).find((block) => block.id === id)?.input;

/** Outside the class, so that the function does not keep a file's whole reader in memory. */
const scriptReader = (path: string, call: OpenCall) => (): string => scriptOf(call.name, inputOf(path, call));

export class CallReader {
  private readonly calls: SeenCall[] = [];
  readonly shellRuns: ShellRun[] = [];
  private readonly open: Map<string, OpenCall>;
  private readonly tasks: Map<string, Row>;
  private starts: TranscriptCalls['starts'];

  constructor(
    private readonly path: string,
    saved?: TranscriptCalls,
  ) {
    this.open = new Map(saved?.open.map((call) => [call.id, call]));
    this.tasks = new Map(saved?.tasks);
    this.starts = saved?.starts ?? [];
  }

  get state(): TranscriptCalls {
    return { open: [...this.open.values()], tasks: [...this.tasks], starts: this.starts };
  }

  get awaitsNotifications(): boolean {
    return this.tasks.size > 0;
  }

  /** Returns false for a call that is open already. */
  begin(block: Fields, { fields, agentId }: TranscriptEntry, place: CallPlace, agentType?: string): boolean {
    const id = asName(block.id);
    if (id === undefined || this.open.has(id)) return id === undefined;
    this.open.set(id, {
      id,
      name: asName(block.name) ?? 'unknown',
      time: place.time,
      offset: place.offset,
      skill: place.skill,
      agentId,
      subagent: agentId && (asName(fields.attributionAgent) ?? agentType),
      cwd: asLabel(fields.cwd),
      namesCodex: namesCodex(block),
      file: fileReadBy(block),
    });
    return true;
  }

  noteStart(toolUseId: unknown, time: number): void {
    this.starts = [...this.starts.slice(1 - KEPT_STARTS), [asName(toolUseId) ?? '', time]];
  }

  private startOf({ id, time }: OpenCall): number {
    return this.starts.find(([toolUseId]) => toolUseId === id)?.[1] ?? time;
  }

  /** Whether the call's result must be read, and not only measured. */
  needsResult({ toolUseId, start, bytes }: SkimmedResult, line: Buffer): boolean {
    const call = this.open.get(toolUseId);
    if (call?.namesCodex) return true;
    return isShellTool(call?.name) && TELLS_MORE.test(line.toString('latin1', start, start + bytes));
  }

  /** Returns the call that ended, if it was open. `record` is absent for a result that was only measured. */
  end(id: string, time: number, record?: Fields): OpenCall | undefined {
    const call = this.open.get(id);
    this.open.delete(id);
    if (!call || !(call.namesCodex || isShellTool(call.name))) return call;
    const block = record && blocksOf(record, 'tool_result').find(({ tool_use_id }) => tool_use_id === id);
    const result = record && block ? readResult(call.name, block, record) : {};
    if (!result) return call;
    const cwd = asLabel(record?.cwd);
    const delegations = this.delegations(cwd ? { ...call, cwd } : call, result, time);
    for (const { row, taskId } of delegations) {
      this.calls.push({ row, isUnproven: result.mayNotHaveRun });
      if (taskId) this.tasks.set(taskId, row);
    }
    if (isShellTool(call.name) && delegations.length === 0) {
      const { name: tool, cwd, skill, subagent, agentId } = call;
      const [from, viaAgent] = [this.startOf(call), agentId !== undefined];
      const readScript = scriptReader(this.path, call);
      const run = { toolUseId: call.id, tool, from, to: time, cwd, skill, viaAgent, subagent, readScript };
      this.shellRuns.push(record ? { ...run, ...readShellResult(result) } : run);
    }
    return call;
  }

  private delegations(call: OpenCall, result: CallResult, time: number): Delegation[] {
    if (!call.namesCodex) return [];
    const input = inputOf(this.path, call);
    const startedAt = this.startOf(call);
    const endedAt = Math.max(time, startedAt);
    const context = {
      observer: 'transcript' as const,
      endedAt,
      durationMs: endedAt - startedAt,
      findSkill: () => call.skill,
      viaAgent: call.agentId !== undefined,
      subagent: call.subagent,
    };
    try {
      return delegationsIn({ id: call.id, name: call.name, input, cwd: call.cwd, ...result }, context);
    } catch (error) {
      // A command too long to parse must not cost the session its tokens.
      if (error instanceof UserError) return [];
      throw error;
    }
  }

  /** Claude Code reports the end of a background task in the text of a prompt. */
  readNotifications({ type, message, content, attachment }: Fields, time: number): void {
    if (!this.awaitsNotifications) return;
    const prompt = type === 'user' ? fieldsOf(message).content : (content ?? fieldsOf(attachment).prompt);
    for (const notification of taskNotificationsIn(textOf(prompt) ?? '')) {
      const launched = this.tasks.get(notification.taskId);
      if (launched) this.calls.push({ row: completedRow(launched, notification, time) });
      this.tasks.delete(notification.taskId);
    }
  }

  /** The delegations, finished or not. A background task is listed twice, at its launch and then at its end. */
  finish(): SeenCall[] {
    const unanswered = [...this.open.values()].flatMap((call) => this.delegations(call, {}, 0));
    const unseen = { outcome: 'unknown', elapsedMs: undefined, responseChars: undefined } as const;
    return [...this.calls, ...unanswered.map(({ row }) => ({ row: { ...row, ...unseen }, isUnproven: true }))];
  }
}
