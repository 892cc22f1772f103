// What a replay can change. Any set of these is replayed together, so a token that two would save is saved once.
import * as z from 'zod/mini';
import { REREAD_TOKENS } from './assumptions.ts';

const amount = z.optional(z.number());

/** What an agent's own settings make it do. A schema, because a decision records the old and the new. */
export const mechanicsSchema = z.object({
  /** The size of context, in tokens, past which it compacts. */
  compactAt: amount,
  /** The caps on a command's output and on a Read, each in its setting's own unit. */
  outputCap: amount,
  readCap: amount,
  /** How long the cache of the main conversation lasts, and that of a subagent. */
  cacheMs: amount,
  subagentCacheMs: amount,
  isPremiumTier: z.optional(z.boolean()),
  /** Codex's request is held after an empty poll. */
  holdsPolls: z.optional(z.boolean()),
  /** Each of Codex's waits for a subagent is long. */
  waitsForSubagents: z.optional(z.boolean()),
  /** Codex asks the user for approvals, and not a model. */
  asksUser: z.optional(z.boolean()),
});
export type Mechanics = z.infer<typeof mechanicsSchema>;

/** What is left out stays as it was recorded. */
export interface Fixes extends Mechanics {
  /** A limit that holds in these projects alone. */
  inProjects?: { projects: string[]; compactAt: number };
  /** The tokens that each thread's first request loses, by thread id. A negative number adds to it. */
  startsSmallerBy?: ReadonlyMap<string, number>;
  /** What a setting adds to the agent's own instructions in every thread. */
  promptTokens?: number;

  // No setting can do these, so they count only toward `stepSaving`, the saving of a manual step.
  /** Replace a run of polls with long waits. */
  waitsLong?: boolean;
  /** Compact a large context before a break that outlasts its cache. */
  compactsBeforeBreaks?: boolean;
  /** Keep to one model in a session, the dearest of those that it used. */
  keepsModel?: boolean;
  /** Give a subagent a brief in place of the whole conversation. */
  briefsSubagents?: boolean;

  /** For a replay backwards: the settings under which the requests were made, and whose effects are taken out. */
  without?: Mechanics;
  /** Pay for the summary of each compaction whose request the history lacks, as some versions of Codex leave it out. */
  billsSummaries?: boolean;
  /** What an agent reads again after a compaction. */
  rereadTokens?: number;
  /** The usual time from a poll to the next request before the waits were lengthened, for each of `POLL`. */
  pollMs?: number[];
  /** What a model's reviews of approvals used to add to the cost of the rest. The user's answers leave no record. */
  reviewShare?: number;
  /** The models that compacted at about `without.compactAt` anyway, for lack of room. */
  smallModels?: readonly (string | null)[];
  /** The models that the old settings put on the premium tier. Without this, all of them. */
  premiumModels?: readonly (string | null)[];
  /** Scales the sizes that are worked out from bytes, to give a range. */
  sizeFactor?: number;
  /** How many times the cost of the same work is under the old model or effort, as a comparison measured. */
  costFactor?: number;
}

export const NO_FIXES = {
  compactAt: Infinity,
  outputCap: Infinity,
  readCap: Infinity,
  cacheMs: undefined,
  subagentCacheMs: undefined,
  isPremiumTier: undefined,
  holdsPolls: false,
  waitsForSubagents: false,
  inProjects: undefined,
  startsSmallerBy: undefined,
  promptTokens: 0,
  waitsLong: false,
  compactsBeforeBreaks: false,
  keepsModel: false,
  briefsSubagents: false,
  asksUser: false,
  without: {},
  billsSummaries: false,
  rereadTokens: REREAD_TOKENS.usual,
  pollMs: undefined,
  reviewShare: undefined,
  smallModels: undefined,
  premiumModels: undefined,
  sizeFactor: 1,
  costFactor: 1,
} satisfies Record<keyof Fixes, unknown>;

type Filled = 'compactAt' | 'outputCap' | 'readCap' | 'without' | 'rereadTokens' | 'sizeFactor' | 'costFactor';
export type AllFixes = Fixes & Required<Pick<Fixes, Filled>>;

/** Every replay gets all keys in one order, so that its code stays monomorphic. A spread would give several shapes. */
export const withDefaults = (fixes: Fixes): AllFixes => Object.assign({}, NO_FIXES, fixes);
