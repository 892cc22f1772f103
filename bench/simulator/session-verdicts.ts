// An agent's own sessions around a change of its settings. Many go on for days, so some are unfinished at each look.
import { judgeBeforeAfter } from '../../src/improve/verdicts/before-after.ts';
import type { SampledTurn } from '../../src/improve/verdicts/sample.ts';
import { atEqualAges } from '../../src/improve/verdicts/sessions.ts';
import { DAY_MS, MINUTE_MS, WEEK_MS } from '../../src/system/time.ts';
import { atEnd, ever, RARELY_WORSE } from './before-after.ts';
import type { Experiment } from './experiment.ts';
import type { Random } from './random.ts';
import { NOW, type Work } from './work.ts';

const SESSIONS_A_DAY = 5;
const DAYS = { before: 10, after: 20 };
/** What each turn adds to the context, as a share of the first, until a compaction after this many turns. */
const [GROWTH, TURNS_TO_COMPACT] = [0.3, 15];

interface Effect {
  cost?: number;
  requests?: number;
  cancelRate?: number;
}

function sessionAt(random: Random, beganMs: number, drift: number, effect: Effect): SampledTurn[] {
  const [size, effort] = [drift * random.logNormal(0.6), random.logNormal(0.6)];
  const threadId = random.id();
  let startMs = beganMs;
  return Array.from({ length: Math.ceil(4 * random.logNormal(1.1)) }, (_, place) => {
    if (place > 0) startMs += random.chance(0.15) ? DAY_MS * random.logNormal(0.7) : 10 * MINUTE_MS;
    const requests = Math.ceil(6 * effort * random.logNormal(0.9) * (effect.requests ?? 1));
    const costUsd = 0.05 * size * requests * (1 + GROWTH * (place % TURNS_TO_COMPACT)) * (effect.cost ?? 1);
    const outcome = random.chance(effect.cancelRate ?? 0.06)
      ? 'user-cancelled'
      : random.chance(0.02)
        ? 'tool-error'
        : 'ok';
    const compactions = Number(place > 0 && place % TURNS_TO_COMPACT === 0);
    const facts = { requests, costUsd, weight: costUsd, outcome, compactions, rapidCompactions: 0 };
    return {
      threadId,
      startMs,
      endMs: startMs + MINUTE_MS,
      model: null,
      isOwn: true,
      isAfter: beganMs >= NOW,
      ...facts,
    };
  });
}

function dailyStates({ random }: Work, effect: Effect): string[] {
  const weeklyDrifts = Array.from({ length: 5 }, () => random.logNormal(0.15));
  const turns = Array.from({ length: (DAYS.before + DAYS.after) * SESSIONS_A_DAY }, (_, place) => {
    const sinceStart = ((place + 0.5) / SESSIONS_A_DAY) * DAY_MS;
    const beganMs = NOW - DAYS.before * DAY_MS + sinceStart;
    return sessionAt(random, beganMs, weeklyDrifts[Math.floor(sinceStart / WEEK_MS)], beganMs >= NOW ? effect : {});
  })
    .flat()
    .filter(({ isAfter, endMs }) => isAfter || endMs < NOW)
    .sort((a, b) => a.endMs - b.endMs);
  return Array.from({ length: DAYS.after + 1 }, (_, day) => {
    const until = NOW + (day + 1) * DAY_MS;
    return judgeBeforeAfter(
      'sessionCost',
      atEqualAges(
        turns.filter(({ endMs }) => endMs <= until),
        until,
      ),
    ).state;
  });
}

const change = (name: string, effect: Effect, counts: Experiment<string[]>['counts']): Experiment<string[]> => ({
  name: `Sessions: ${name}`,
  seeds: 300,
  run: (work) => dailyStates(work, effect),
  counts,
});

export const SESSIONS: Experiment<string[]>[] = [
  change('no effect', {}, [{ ...ever('improved'), atMost: 0.05 }, RARELY_WORSE]),
  change('cost falls by 20%', { cost: 0.8 }, [atEnd('improved')]),
  change('cost halved', { cost: 0.5 }, [atEnd('improved')]),
  change('cost halved, cancels from 6% to 25%', { cost: 0.5, cancelRate: 0.25 }, [atEnd('worse'), ever('improved')]),
  change('cost halved, twice the requests', { cost: 0.25, requests: 2 }, [atEnd('worse'), ever('improved')]),
];
