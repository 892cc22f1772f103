import * as z from 'zod/mini';
import type { Row } from '../log/row.ts';
import type { Thread } from '../threads/thread.ts';

export const summarySchema = z.object({
  /** New to the log and the catalog. A delegation is also a turn, if Codex has a record of it. */
  added: z.object({ turns: z.int(), delegations: z.int(), threads: z.int() }),
  /** Rows for turns and calls that an earlier import saw unfinished or unjoined. */
  updated: z.int(),
  /** All that is on disk, new or not. */
  found: z.object({
    rollouts: z.int(),
    transcripts: z.int(),
    turns: z.int(),
    delegations: z.int(),
    tokens: z.number(),
  }),
  /** Delegations whose turn is not in Codex's history. */
  unjoined: z.int(),
  /** Turns left out because logging was off. */
  whileOff: z.int(),
  skippedLines: z.int(),
  /** One sentence for each file that could not be read. */
  problems: z.array(z.string()),
});

export type ImportSummary = z.infer<typeof summarySchema>;

/** History that was read and could not be stored. The tables take it in all the same. */
export interface Unstored {
  rows: Row[];
  threads: Thread[];
}
