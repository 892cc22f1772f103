import { drawArm, withTrialTurn } from '../../src/improve/trials/design.ts';
import type { Trial } from '../../src/improve/trials/trial.ts';
import { DAY_MS, isoTime } from '../../src/system/time.ts';
import type { Experiment } from './experiment.ts';
import { type Conditions, NOW, type Work } from './work.ts';

/** Five threads a day. The trial is consulted after every turn, as the runner does. */
function runTrial(work: Work, onOld: Conditions, onNew: Conditions): Trial {
  let trial: Trial = {
    id: 'simulated',
    candidateId: 'simulated',
    title: '',
    startedAt: isoTime(NOW),
    measure: 'tokens',
    exceptSkills: [],
    changes: [],
    looksTaken: 0,
    turns: [],
  };
  const turns = work.startTimes(105, NOW, NOW + 21 * DAY_MS).flatMap((time) => {
    const drawn = drawArm(trial, work.random.uniform);
    trial = drawn.trial;
    const { rows, rating } = work.thread(time, drawn.arm === 'old' ? onOld : onNew);
    return rows.map((row) => ({
      ...row,
      rating,
      threadId: row.threadId,
      arm: drawn.arm,
      startMs: Date.parse(row.startedAt),
      endMs: Date.parse(row.ts),
    }));
  });
  const ratedBad = new Set(turns.filter(({ rating }) => rating).map(({ threadId }) => threadId));
  for (const turn of turns.sort((a, b) => a.endMs - b.endMs)) {
    if (!trial.end) trial = withTrialTurn(trial, turn, ({ threadId }) => ratedBad.has(threadId));
  }
  return trial;
}

const called = (state: string) => ({ what: `\`${state}\``, holds: ({ end }: Trial) => end.state === state });
const trial = (name: string, base: Conditions, change: Conditions, counts: Experiment<Trial>['counts']) => ({
  name: `Trial: ${name}`,
  seeds: 2000,
  run: (work: Work) => runTrial(work, base, { ...base, ...change }),
  counts,
});

const skill = 'codex-review';
const FALSE_VERDICTS = ['confirmed', 'worse'].map((state) => ({ ...called(state), atMost: 0.05 }));

export const TRIALS: Experiment<Trial>[] = [
  trial('no effect', { skill }, {}, FALSE_VERDICTS),
  trial(
    'no effect, all skills, 20% failures and bad ratings',
    { failureRate: 0.2, badRatingRate: 0.2 },
    {},
    FALSE_VERDICTS,
  ),
  trial('tokens halved', { skill }, { tokenFactor: 0.5 }, [{ ...called('confirmed'), atLeast: 0.8 }]),
  trial('tokens down by a quarter', { skill }, { tokenFactor: 0.75 }, [called('confirmed')]),
  trial(
    'tokens halved, failures from 3% to 25%',
    { skill, failureRate: 0.03 },
    { tokenFactor: 0.5, failureRate: 0.25 },
    [called('worse'), { what: 'stopped early', holds: ({ looksTaken }) => looksTaken < 4 }, called('confirmed')],
  ),
];
