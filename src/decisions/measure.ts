/** What a fix should lower. The first four are sizes of a turn; the rest are shares of turns. */
export const MEASURES = [
  'tokens',
  'inputTokens',
  'outputTokens',
  /** Characters that reach the caller's main context. */
  'replySize',
  'failures',
  'fallbacks',
  'timeouts',
  'lostSessions',
] as const;

export type Measure = (typeof MEASURES)[number];
