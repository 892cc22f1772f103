import * as z from 'zod/mini';
import { UserError } from '../system/errors.ts';
import { textOrBareFlag } from '../system/older-spellings.ts';
import { count } from '../system/text.ts';
import { isoTime } from '../system/time.ts';
import { timeSchema } from '../system/vocabulary.ts';

export const STATUSES = ['active', 'resolved', 'archived'] as const;
export const STRATEGIES = ['auto-resume', 'ask', 'new'] as const;
export const NOTE_KINDS = ['goal', 'outcome', 'decision', 'note'] as const;
export type Strategy = (typeof STRATEGIES)[number];

const text = z._default(textOrBareFlag(''), '');
const maybeText = z.nullish(textOrBareFlag(null));

const noteSchema = z.looseObject({ ts: z.optional(timeSchema), kind: z._default(z.string(), 'note'), text });
const incidentSchema = z.looseObject({ ts: z.optional(timeSchema), issue: text, resolution: text, outcome: maybeText });

export const threadSchema = z.looseObject({
  threadId: z.string(),
  createdAt: z.nullish(timeSchema),
  lastUsedAt: z.nullish(timeSchema),
  title: text,
  tags: z._default(z.array(z.string()), []),
  status: z._default(z.enum(STATUSES), 'active'),
  // A stored thread can have any text here, so read it through `strategyOf`.
  fallbackStrategy: z._default(textOrBareFlag('ask'), 'ask'),
  turnCount: z._default(z.int(), 0),
  agent: maybeText,
  model: maybeText,
  effort: maybeText,
  originatingSkill: maybeText,
  originatingCwd: maybeText,
  /** The repository of that folder, which outlasts a worktree. Left out where it is the folder itself. */
  repository: maybeText,
  scope: z.prefault(
    z.looseObject({ files: z.nullish(z.array(z.string())), sandbox: maybeText, approvalPolicy: maybeText }),
    {},
  ),
  summaries: z._default(z.array(noteSchema), []),
  incidents: z._default(z.array(incidentSchema), []),
  /** The user's own thread, which has a record only because someone annotated it. */
  isDirect: z.optional(z.boolean()),
  /** Whether the answers were useful, and whether the caller acted on them. */
  rating: z.optional(z.enum(['good', 'bad'])),
  acted: z.optional(z.boolean()),
  /** The thread that Codex silently replaced with this one. */
  bifurcatedFrom: maybeText,
  /** The fresh thread that took over when this one grew too long. Replies to this one go there. */
  continuedAs: maybeText,
  /** Replies in a row that a model has sent, for the follow-up cap. */
  followUps: z.optional(z.int()),
  /** The trial that chose this thread's setting, and its side of it, and the thread it counts as if it took over. */
  trial: z.optional(z.object({ id: z.string(), arm: z.enum(['old', 'new']), threadId: z.optional(z.string()) })),
  /** The call last counted in `turnCount`: the runner and the hook both report it. */
  lastToolUseId: maybeText,
});

export type Thread = z.infer<typeof threadSchema>;
export type Incident = z.infer<typeof incidentSchema>;

let defaults: Thread | undefined;

export function blankThread(threadId: string, time: string = isoTime()): Thread {
  // A list makes thousands of these, and parsing each one is slow.
  defaults ??= threadSchema.parse({ threadId });
  return { ...defaults, threadId, createdAt: time, lastUsedAt: time };
}

export function strategyOf({ fallbackStrategy }: Thread): Strategy {
  return STRATEGIES.find((strategy) => strategy === fallbackStrategy) ?? 'ask';
}

export function lastUse({ lastUsedAt, createdAt }: Thread): number {
  return Date.parse(lastUsedAt ?? createdAt ?? '') || 0;
}

const MAX_NOTE_CHARS = 10_000;

/** For every text that a person or skill stores on purpose: a title, note, goal or reason. */
export function checkedNote(text: string): string {
  if (text.length <= MAX_NOTE_CHARS) return text;
  throw new UserError(
    `The text has ${count(text.length, 'character')}, over the limit of ${count(MAX_NOTE_CHARS, 'character')}.`,
    'Nothing was stored; shorten it.',
  );
}

/** What the rating leaves out stays as it was. */
export function withRating(thread: Thread, { rating, acted }: Pick<Thread, 'rating' | 'acted'>): Thread {
  return { ...thread, rating: rating ?? thread.rating, acted: acted ?? thread.acted };
}
