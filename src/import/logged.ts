// The rows that the log has already. An import compares with these and not with its cache, which makes it idempotent.

import * as z from 'zod/mini';
import type { HistoryRow } from '../agents/history.ts';
import type { Row } from '../log/row.ts';
import { type LogFile, listLogFiles } from '../log/store.ts';
import { forEachLine, parseLine } from '../system/lines.ts';
import { DAY_MS, HOUR_MS, overlaps, type Span } from '../system/time.ts';
import { timeSchema } from '../system/vocabulary.ts';

/** A subagent can outlive the turn that it works for, and a caller writes its row after the turn has ended. */
const MARGIN_MS = 12 * HOUR_MS;

const maybeText = z.optional(z.string());
const loggedSchema = z.looseObject({
  ts: timeSchema,
  observer: z.enum(['history', 'transcript', 'runner']),
  startedAt: z.optional(timeSchema),
  threadId: maybeText,
  turnId: maybeText,
  toolUseId: maybeText,
  cwd: maybeText,
  inputTokens: z.optional(z.number()),
  outputTokens: z.optional(z.number()),
  quota: z.optional(z.array(z.looseObject({ readAt: maybeText }))),
});

export class Logged {
  /** The latest history row of each turn, by its id. */
  readonly turns = new Map<string, HistoryRow>();
  /** The latest transcript row of each call, by its tool-use id. */
  readonly calls = new Map<string | undefined, Row>();
  /** The tool-use ids of Tandem's own runs. */
  private readonly runs = new Set<string>();
  /** The ids of the turns that Tandem ran. */
  readonly ranTurns = new Set<string>();
  private readonly threadsSeenUntil = new Map<string, number>();
  private unread = listLogFiles();

  /** Reads the days of the log that are near these spans. */
  load(findSpans: () => Span[]): void {
    const spans = this.unread.length > 0 ? findSpans() : [];
    const isNear = ({ day }: LogFile): boolean => {
      const near = { from: Date.parse(day) - MARGIN_MS, to: Date.parse(day) + DAY_MS + MARGIN_MS };
      return spans.some((span) => overlaps(span, near));
    };
    const files = this.unread.filter(isNear);
    this.unread = this.unread.filter((file) => !files.includes(file));
    for (const { path } of files) {
      forEachLine(path, (line) => {
        const row = parseLine(line);
        if (loggedSchema.safeParse(row).success) this.add(row as unknown as Row);
        return undefined;
      });
    }
  }

  private add(row: Row): void {
    const { observer, threadId, turnId, toolUseId, ts } = row;
    if (observer === 'history') {
      if (!threadId || !turnId || ts < (this.turns.get(turnId)?.ts ?? '')) return;
      this.turns.set(turnId, { startedAt: ts, outcome: 'unknown', ...row, threadId, turnId });
      this.threadsSeenUntil.set(threadId, Math.max(this.seenUntil(threadId), Date.parse(ts)));
    } else if (observer === 'runner') {
      if (turnId) this.ranTurns.add(turnId);
      if (toolUseId) this.runs.add(toolUseId);
    } else if (ts >= (this.calls.get(toolUseId)?.ts ?? '')) {
      if (row.withdrawn) this.calls.delete(toolUseId);
      else this.calls.set(toolUseId, row);
    }
  }

  /** The latest time at which an import has seen the thread. */
  seenUntil(threadId: string): number {
    return this.threadsSeenUntil.get(threadId) ?? 0;
  }

  wasRunByTandem({ toolUseId = '' }: Pick<Row, 'toolUseId'>): boolean {
    return this.runs.has(toolUseId);
  }
}
