import * as z from 'zod/mini';
import type { Row } from '../../log/row.ts';
import { listFilesUnder, type OnUnreadable, readText } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { forEachLine, parseLine } from '../../system/lines.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { skillNameSchema } from '../../system/vocabulary.ts';
import { completedRow, type Delegation, delegationsIn, taskNotificationsIn } from './delegation.ts';
import {
  type Block,
  blocksOf,
  type CallEnding,
  promptOf,
  readEnding,
  recordSchema,
  type TranscriptRecord,
} from './transcript-records.ts';

export interface TranscriptCall {
  row: Row;
  /** No result shows that it ran: it may be running, or waiting for permission. Only its turn can prove it. */
  isUnproven?: boolean;
}

export interface Transcript {
  calls: TranscriptCall[];
  skippedLines: number;
}

interface OpenCall {
  block: Block;
  record: TranscriptRecord;
}

const agentSchema = z.object({ agentType: skillNameSchema });

function mayReachCodex({ name = '', input }: Block): boolean {
  return (name === 'Bash' ? JSON.stringify(input ?? '') : name).includes('codex');
}

class CallReader {
  private readonly calls: TranscriptCall[] = [];
  private readonly open = new Map<string, OpenCall>();
  /** When a call really began, after any wait for permission. This record can come before the call's own. */
  private readonly starts = new Map<string, number>();
  private readonly tasks = new Map<string, TranscriptCall>();

  constructor(private readonly path: string) {}

  /** Few lines have to do with Codex, and a search is far cheaper than a parse. */
  mayNeed(line: Buffer): boolean {
    if (line.includes('codex') && (line.includes('"tool_use"') || line.includes('"call-started"'))) return true;
    for (const id of this.open.keys()) if (line.includes(id)) return true;
    return this.tasks.size > 0 && line.includes('<task-notification>');
  }

  read(record: TranscriptRecord): void {
    if (record.type === 'call-started' && record.toolUseId) this.starts.set(record.toolUseId, record.timestamp);
    for (const block of record.type === 'assistant' ? blocksOf(record, 'tool_use') : []) {
      if (block.id && mayReachCodex(block)) this.open.set(block.id, { block, record });
    }
    for (const block of record.type === 'user' ? blocksOf(record, 'tool_result') : []) this.close(block, record);
    for (const notification of taskNotificationsIn(promptOf(record))) {
      const call = this.tasks.get(notification.taskId);
      if (call) call.row = completedRow(call.row, notification, record.timestamp);
      this.tasks.delete(notification.taskId);
    }
  }

  private close(result: Block, record: TranscriptRecord): void {
    const call = this.open.get(result.tool_use_id ?? '');
    if (!call) return;
    this.open.delete(result.tool_use_id ?? '');
    const ending = readEnding(call.block.name ?? '', result, record);
    for (const { row, taskId } of ending ? this.delegations(call, ending, record) : []) {
      const closed = { row, isUnproven: ending?.mayNotHaveRun };
      this.calls.push(closed);
      if (taskId) this.tasks.set(taskId, closed);
    }
  }

  private delegations({ block, record }: OpenCall, ending: CallEnding, result?: TranscriptRecord): Delegation[] {
    const { id = '', name = '', input } = block;
    const startedAt = this.starts.get(id) ?? record.timestamp;
    const endedAt = Math.max(result?.timestamp ?? 0, startedAt);
    return delegationsIn(
      { id, name, input, cwd: result?.cwd ?? record.cwd, ...ending },
      {
        observer: 'transcript',
        endedAt,
        durationMs: endedAt - startedAt,
        findSkill: () => record.attributionSkill,
        viaAgent: record.isSidechain === true,
        subagent: record.isSidechain ? (record.attributionAgent ?? this.agentType()) : undefined,
      },
    );
  }

  private agentType(): string | undefined {
    return parseJsonAs(agentSchema, readText(this.path.replace(/\.jsonl$/, '.meta.json')) ?? '')?.agentType;
  }

  finish(): TranscriptCall[] {
    const unanswered = [...this.open.values()].flatMap((call) => this.delegations(call, {}));
    const unseen = { outcome: 'unknown', elapsedMs: undefined, responseChars: undefined } as const;
    return [...this.calls, ...unanswered.map(({ row }) => ({ row: { ...row, ...unseen }, isUnproven: true }))];
  }
}

/** The turns that one session or subagent handed to Codex, each as it was last seen. */
export function readTranscript(path: string): Transcript {
  const reader = new CallReader(path);
  let damaged = 0;
  const overlong = forEachLine(path, (line) => {
    if (!reader.mayNeed(line)) return undefined;
    const value = parseLine(line);
    const record = recordSchema.safeParse(value).data;
    if (record) reader.read(record);
    else if (!value || value.type === 'assistant' || value.type === 'user') damaged++;
    return undefined;
  });
  return { calls: reader.finish(), skippedLines: damaged + overlong };
}

/** Sessions and their subagents. */
export function listTranscripts(onUnreadable: OnUnreadable): string[] {
  return listFilesUnder(claudePath('projects'), onUnreadable).filter((path) =>
    /(?<!\/tool-results\/[^/]*)\.jsonl$/.test(path),
  );
}
