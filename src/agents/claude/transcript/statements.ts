// Reads `cost-state`, the running total that Claude Code writes when it leaves a session. Measured on 2.1.358:
// - It covers subagents, the advisor, compactions and side requests. The terminal interface writes it twice.
// - A resume carries on the last total and its `startTime`. A killed run is in no total.
// - `--fork-session` carries on its parent's total and `startTime`, and copies no `cost-state`.
// - `/clear` and `/branch` begin at zero, with a new `startTime`.

import type { ModelRequest } from '../../../log/request.ts';
import { DAY_MS } from '../../../system/time.ts';
import { asAmount, asCount, asModel, asThreadId, type Fields, fieldsOf } from '../../fields.ts';
import type { Charge, Statement } from '../../statement.ts';

/** One model's use, as a statement and a headless turn's result give it. */
export const toCharge = (use: Fields): Charge => ({
  uncached: asCount(use.inputTokens),
  cached: asCount(use.cacheReadInputTokens),
  written: asCount(use.cacheCreationInputTokens),
  written1h: asCount(use.cacheCreationEphemeral1hInputTokens),
  output: asCount(use.outputTokens),
  reasoning: asCount(use.thinkingTokens),
  searches: asCount(use.webSearchRequests),
  costUsd: asAmount(use.costUSD) ?? 0,
});

/** It saves no state: a file with a new statement is read again from its start. */
export class StatementReader {
  readonly statements: Statement[] = [];
  private lastRequest?: ModelRequest;
  private firstAt?: number;
  private lastAt = 0;
  private workedAt = 0;
  /** Whether the file has shown only what a fork copied. Undefined until a record tells. */
  private isCopying?: boolean;
  private copiedWorkAt = 0;

  note({ type, subtype, promptId, turnPromptId }: Fields, time: number): void {
    const isBoundary = subtype === 'compact_boundary';
    // A fork stamps the prompts that it copies with its own id, and leaves out what came before a compaction.
    if (turnPromptId !== undefined && this.isCopying !== false) this.isCopying = turnPromptId !== promptId;
    if (isBoundary && this.workedAt === 0) this.isCopying = true;
    if (type === 'user' || type === 'assistant' || isBoundary) this.advance(time);
    if (isBoundary) this.noteWork(time);
  }

  noteRequest(request: ModelRequest): void {
    if (request.usage.inputTokens > 0 && request.time >= (this.lastRequest?.time ?? 0)) this.lastRequest = request;
  }

  noteWork(time: number): void {
    this.workedAt = Math.max(this.workedAt, time);
    if (this.isCopying) this.copiedWorkAt = this.workedAt;
  }

  private advance(time: number): void {
    if (time <= this.lastAt) return;
    this.firstAt ??= time;
    this.lastAt = time;
    const latest = this.statements.at(-1);
    if (latest) latest.resumedAt ??= time;
  }

  read({ sessionId, startTime, totalDuration, modelUsage, hasUnknownModelCost }: Fields): void {
    const account = typeof startTime === 'number' ? startTime : 0;
    const latest = this.statements.at(-1);
    // With no record between them, the later of two statements says all that the earlier one does.
    if (latest?.account === account && latest.resumedAt === undefined) this.statements.pop();
    const previous = this.statements.findLast((statement) => statement.account === account);
    const uses = Object.entries(fieldsOf(modelUsage));
    this.statements.push({
      account,
      threadId: asThreadId(sessionId) ?? 'unknown',
      from: previous?.resumedAt ?? Math.max(account, (this.firstAt ?? 0) - DAY_MS),
      to: this.lastAt,
      totals: new Map(uses.map(([model, use]) => [asModel(model) ?? 'unknown', toCharge(fieldsOf(use))])),
      hasGuessedPrices: hasUnknownModelCost === true,
      runningMs: asCount(totalDuration),
      lastRequest: this.lastRequest,
      workedAt: this.workedAt,
      previous,
      inheritsFrom: !previous && account < this.copiedWorkAt ? this.copiedWorkAt : undefined,
    });
  }
}
