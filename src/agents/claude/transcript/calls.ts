// Follows a transcript's tool calls to their results, and finds those that handed a turn to Codex.

import type { Row } from '../../../log/row.ts';
import { UserError } from '../../../system/errors.ts';
import { MAY_SHOW_RUN } from '../../codex/printed.ts';
import type { Fields } from '../../fields.ts';
import { asName, asText, fieldsOf } from '../../fields.ts';
import type { SeenCall, ShellRun } from '../../history.ts';
import { readShellResult } from '../bash-call.ts';
import type { Delegation } from '../delegation.ts';
import { completedRow, delegationsIn, taskNotificationsIn } from '../delegation.ts';
import { isShellTool } from '../shell-tools.ts';
import type { CallEnding } from '../transcript-records.ts';
import { blocksOf, promptOf, readEnding, recordSchema } from '../transcript-records.ts';
import type { SkimmedResult } from './lines.ts';
import { blocksIn, entryAt } from './lines.ts';
import { fileReadBy } from './outputs.ts';

/** A call that has no result yet. Its input is text, so only its place in the file is kept. */
interface OpenCall extends Pick<Row, 'cwd' | 'skill' | 'subagent'> {
  name: string;
  agentId?: string;
  time: number;
  /** Set for a call that names Codex. */
  offset?: number;
  /** Set for a Read, as a hash. */
  file?: string;
}

/** Plain data, so that a reader can save it with its position. */
export interface CallState {
  open: [toolUseId: string, call: OpenCall][];
  /** The delegations that run on as background tasks. */
  tasks: [taskId: string, row: Row][];
  /** When the latest calls really began, after any wait for permission. This can be written before the call is. */
  starts: [toolUseId: string, time: number][];
}

const KEPT_STARTS = 16;
const TELLS_MORE = new RegExp(`${MAY_SHOW_RUN.source}| background `);

function namesCodex({ name, input }: Fields): boolean {
  return asText(isShellTool(name) ? fieldsOf(input).command : name)?.includes('codex') === true;
}

export class CallReader {
  private readonly calls: SeenCall[] = [];
  readonly shellRuns: ShellRun[] = [];
  private readonly open: Map<string, OpenCall>;
  private readonly tasks: Map<string, Row>;
  private starts: CallState['starts'];

  constructor(
    private readonly path: string,
    saved?: CallState,
  ) {
    this.open = new Map(saved?.open);
    this.tasks = new Map(saved?.tasks);
    this.starts = saved?.starts ?? [];
  }

  get state(): CallState {
    return { open: [...this.open], tasks: [...this.tasks], starts: this.starts };
  }

  get awaitsNotifications(): boolean {
    return this.tasks.size > 0;
  }

  /** Returns false for a call that is open already. */
  begin(
    block: Fields,
    offset: number,
    { agentId, time, cwd, skill, subagent }: Omit<OpenCall, 'name' | 'offset' | 'file'>,
  ): boolean {
    const id = asName(block.id);
    if (id === undefined || this.open.has(id)) return id === undefined;
    this.open.set(id, {
      name: asName(block.name) ?? 'unknown',
      offset: namesCodex(block) ? offset : undefined,
      file: fileReadBy(block),
      agentId,
      time,
      cwd,
      skill,
      subagent,
    });
    return true;
  }

  noteStart(toolUseId: unknown, time: number): void {
    this.starts = [...this.starts.slice(1 - KEPT_STARTS), [asName(toolUseId) ?? '', time]];
  }

  private startOf(id: string, call: OpenCall): number {
    return this.starts.find(([toolUseId]) => toolUseId === id)?.[1] ?? call.time;
  }

  /** Whether the call's result must be read, and not only measured. */
  needsResult({ toolUseId, start, bytes }: SkimmedResult, line: Buffer): boolean {
    const call = this.open.get(toolUseId);
    if (call?.offset !== undefined) return true;
    return isShellTool(call?.name) && TELLS_MORE.test(line.toString('latin1', start, start + bytes));
  }

  /** Returns the call that ended, if it was open. `record` is absent for a result that was only measured. */
  end(id: string, time: number, record?: Fields): OpenCall | undefined {
    const call = this.open.get(id);
    this.open.delete(id);
    if (!call || (call.offset === undefined && !isShellTool(call.name))) return call;
    const result = record && recordSchema.safeParse(record).data;
    const block = result && blocksOf(result, 'tool_result').find(({ tool_use_id }) => tool_use_id === id);
    const ending = result && block ? readEnding(call.name, block, result) : {};
    if (!ending) return call;
    const delegations = this.delegations(id, result?.cwd ? { ...call, cwd: result.cwd } : call, ending, time);
    for (const { row, taskId } of delegations) {
      this.calls.push({ row, isUnproven: ending.mayNotHaveRun });
      if (taskId) this.tasks.set(taskId, row);
    }
    if (isShellTool(call.name) && delegations.length === 0) {
      const { cwd, skill, subagent, agentId } = call;
      const shown = record && readShellResult({ name: call.name, input: undefined, ...ending });
      const viaAgent = agentId !== undefined;
      this.shellRuns.push({
        toolUseId: id,
        tool: call.name,
        from: this.startOf(id, call),
        to: time,
        cwd,
        skill,
        viaAgent,
        subagent,
        printed: shown?.printed,
        cutShort: shown?.cutShort,
      });
    }
    return call;
  }

  private delegations(id: string, call: OpenCall, ending: CallEnding, time: number): Delegation[] {
    if (call.offset === undefined) return [];
    const input = blocksIn(entryAt(this.path, call.offset).fields).find((block) => block.id === id)?.input;
    const startedAt = this.startOf(id, call);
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
      return delegationsIn({ id, name: call.name, input, cwd: call.cwd, ...ending }, context);
    } catch (error) {
      // A command too long to parse must not cost the session its tokens.
      if (error instanceof UserError) return [];
      throw error;
    }
  }

  /** Claude Code reports the end of a background task in the text of a prompt. */
  readNotifications(record: Fields, time: number): void {
    const parsed = this.awaitsNotifications ? recordSchema.safeParse(record).data : undefined;
    for (const notification of parsed ? taskNotificationsIn(promptOf(parsed)) : []) {
      const launched = this.tasks.get(notification.taskId);
      if (launched) this.calls.push({ row: completedRow(launched, notification, time) });
      this.tasks.delete(notification.taskId);
    }
  }

  /** Each delegation that was met, and those that still have no result. A call can be there twice, the later last. */
  finish(): SeenCall[] {
    const unanswered = [...this.open].flatMap(([id, call]) => this.delegations(id, call, {}, 0));
    const unseen = { outcome: 'unknown', elapsedMs: undefined, responseChars: undefined } as const;
    return [...this.calls, ...unanswered.map(({ row }) => ({ row: { ...row, ...unseen }, isUnproven: true }))];
  }
}
