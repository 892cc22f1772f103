// A seeded, healthy history: 2% of turns fail, spread over the kinds, and 2% of replies are long.
import { createHash } from 'node:crypto';

const SKILLS = ['codex-review', 'codex-fix', 'codex-followup', 'codex-routine'];
const FAILURES = ['fallback', 'timeout', 'session-not-found', 'tool-error'];
const SPAN_MS = 13 * 86_400_000;

/** `fault` gives the fields to plant in the turn with this index, if any. */
export function syntheticHistory({ turns, until, seed = 0, fault = (_index) => ({}) }) {
  let thread: { threadId: string; skill: string };
  return Array.from({ length: turns }, (_, index) => {
    const bytes = createHash('sha512').update(`${seed} ${index}`).digest();
    const random = (draw) => bytes.readUInt32BE(draw * 4) / 2 ** 32;
    const pick = (draw, items) => items[Math.floor(random(draw) * items.length)];
    const spread = Math.exp(0.8 * Math.sqrt(-2 * Math.log(1 - random(0))) * Math.cos(2 * Math.PI * random(1)));
    const newThread = index === 0 || random(2) < 0.4;
    if (newThread) thread = { threadId: bytes.toString('hex', 48, 64), skill: pick(3, SKILLS) };
    const writes = thread.skill === 'codex-fix';
    return {
      ts: new Date(until - SPAN_MS * (1 - index / turns)).toISOString(),
      observer: 'runner',
      agent: 'codex',
      origin: 'tandem',
      ...thread,
      turnId: bytes.toString('hex', 32, 48),
      newThread,
      cwd: '/work/app',
      model: 'model-a',
      modelPinned: false,
      effort: 'high',
      sandbox: writes ? 'workspace-write' : 'read-only',
      filesChanged: writes ? pick(4, [0, 1, 2, 3, 4]) : undefined,
      fingerprint: bytes.toString('hex', 40, 48),
      outcome: random(5) < 0.02 ? pick(6, FAILURES) : 'ok',
      viaAgent: false,
      promptChars: 400,
      responseChars: random(7) < 0.02 ? 9000 : 1500,
      elapsedMs: Math.round(60_000 * spread),
      inputTokens: Math.round(30_000 * spread),
      cachedInputTokens: Math.round(18_000 * spread),
      outputTokens: Math.round(2000 * spread),
      reasoningTokens: Math.round(900 * spread),
      ...fault(index),
    };
  });
}
