// The log itself says what was imported before, so no lost cache and no kill can make an import repeat itself.
import * as z from 'zod/mini';
import type { Span } from '../agents/codex/rollout/files.ts';
import type { Row } from '../log/row.ts';
import { listLogFiles } from '../log/store.ts';
import { forEachLine, parseLine } from '../system/lines.ts';
import { DAY_MS } from '../system/time.ts';

const NEAR_MS = 1.5 * DAY_MS;

const maybeText = z.optional(z.string());
const loggedSchema = z.object({
  ts: z.string(),
  observer: z.enum(['history', 'transcript', 'runner']),
  threadId: maybeText,
  turnId: maybeText,
  toolUseId: maybeText,
  outcome: maybeText,
  inputTokens: z.optional(z.number()),
  outputTokens: z.optional(z.number()),
});

type LoggedRow = z.infer<typeof loggedSchema>;

const tokensOf = ({ inputTokens = 0, outputTokens = 0 }: LoggedRow | Row): number => inputTokens + outputTokens;

export class Logged {
  /** The latest history row of each turn, and the latest transcript row of each call. */
  private readonly turns = new Map<string | undefined, LoggedRow>();
  private readonly calls = new Map<string | undefined, LoggedRow>();
  /** The tool-use ids of Tandem's own runs. */
  private readonly runs = new Set<string>();
  private readonly claimedTurns = new Set<string>();
  private readonly threadsSeenUntil = new Map<string | undefined, string>();

  /** Reads the days of the log that are within a day of these spans. */
  constructor(spans: Span[]) {
    const isNear = (noon: number): boolean =>
      spans.some(({ from, to }) => from - NEAR_MS < noon && noon < to + NEAR_MS);
    for (const { path } of listLogFiles().filter(({ day }) => isNear(Date.parse(day) + DAY_MS / 2))) {
      forEachLine(path, (line) => {
        const row = loggedSchema.safeParse(parseLine(line)).data;
        if (row) this.add(row);
        return undefined;
      });
    }
  }

  private add(row: LoggedRow): void {
    if (row.observer === 'history') {
      this.turns.set(row.turnId, row);
      if (!this.hasThreadAt(row.threadId, row.ts)) this.threadsSeenUntil.set(row.threadId, row.ts);
      return;
    }
    if (row.turnId) this.claimedTurns.add(row.turnId);
    if (row.observer === 'transcript') this.calls.set(row.toolUseId, row);
    else if (row.toolUseId) this.runs.add(row.toolUseId);
  }

  /** Whether the turn has a history row in this thread. */
  hasTurn(threadId: string, turnId: string): boolean {
    return this.turns.get(turnId)?.threadId === threadId;
  }

  /** Whether an import has seen the thread as it was at that time. */
  hasThreadAt(threadId: string | undefined, time: string): boolean {
    return (this.threadsSeenUntil.get(threadId) ?? '') >= time;
  }

  /** Whether a caller or Tandem's runner has already named the turn as its own. */
  isClaimed(turnId: string): boolean {
    return this.claimedTurns.has(turnId);
  }

  wasRunByTandem({ toolUseId = '' }: Row): boolean {
    return this.runs.has(toolUseId);
  }

  turnOfCall({ toolUseId }: Row): string | undefined {
    return this.calls.get(toolUseId)?.turnId;
  }

  private earlier(row: Row): LoggedRow | undefined {
    return row.observer === 'history' ? this.turns.get(row.turnId) : this.calls.get(row.toolUseId);
  }

  has(row: Row): boolean {
    return this.earlier(row) !== undefined;
  }

  /** The later row wins a merge, so one that knows less, as after a subagent's file was deleted, must stay out. */
  isNews(row: Row): boolean {
    const earlier = this.earlier(row);
    if (!earlier) return true;
    if (row.turnId !== undefined && earlier.turnId === undefined) return true;
    if (tokensOf(row) !== tokensOf(earlier)) return tokensOf(row) > tokensOf(earlier);
    return earlier.outcome === 'unknown' && (row.outcome !== 'unknown' || row.ts > earlier.ts);
  }
}
