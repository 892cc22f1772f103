// What an agent says that it charged. A bill adds no use to the log; it tells the price of a model.

import { existsSync } from 'node:fs';
import * as z from 'zod/mini';
import { tandemPath } from '../system/home.ts';
import { forEachLine } from '../system/lines.ts';
import { parseJsonAs } from '../system/validate.ts';
import { AGENTS } from '../system/vocabulary.ts';
import { appendLines } from '../system/write.ts';

const amount = z.number().check(z.nonnegative());

const billSchema = z.object({
  id: z.string(),
  time: z.number(),
  agent: z.enum(AGENTS),
  model: z.string(),
  usage: z.object({
    inputTokens: amount,
    cachedInputTokens: amount,
    cacheWriteTokens: amount,
    cacheWrite1hTokens: amount,
    outputTokens: amount,
    reasoningTokens: amount,
  }),
  webSearches: amount,
  serviceTier: z.optional(z.string()),
  region: z.optional(z.string()),
  costUsd: amount,
});

/** The charge for exactly these tokens and searches of one model, all in one tier and region. */
export type Bill = z.infer<typeof billSchema>;

export const billFile = (): string => tandemPath('requests', 'bills.jsonl');

/** Leaves out those that are stored already. Returns the file, if it added to it. */
export function appendBills(bills: Bill[]): string[] {
  if (bills.length === 0) return [];
  // The schema puts the keys in one order.
  const toLine = (bill: Bill): string => JSON.stringify(billSchema.parse(bill));
  const stored = new Set(readBills().map(toLine));
  const lines = [...new Set(bills.map(toLine))].filter((line) => !stored.has(line));
  if (lines.length === 0) return [];
  appendLines(billFile(), lines);
  return [billFile()];
}

/** A later line for an id replaces the earlier one. */
export function readBills(): Bill[] {
  const bills = new Map<string, Bill>();
  const add = (bytes: Buffer): undefined => {
    const bill = parseJsonAs(billSchema, bytes.toString());
    if (bill) bills.set(bill.id, bill);
  };
  if (existsSync(billFile())) forEachLine(billFile(), add);
  return [...bills.values()];
}
