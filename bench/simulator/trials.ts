import { drawArm, weighTrial, withTrialTurn } from '../../src/improve/trials/design.ts';
import type { Trial } from '../../src/improve/trials/trial.ts';
import { DAY_MS, isoTime } from '../../src/system/time.ts';
import type { Experiment } from './experiment.ts';
import { measuredTurns } from './history.ts';
import { BREAKDOWNS, type Conditions, NOW, type Work } from './work.ts';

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
    turns: [],
  };
  const threads = work.startTimes(105, NOW, NOW + 21 * DAY_MS).map((time) => {
    const drawn = drawArm(trial, work.random.uniform);
    trial = drawn.trial;
    const thread = work.thread(time, drawn.arm === 'old' ? onOld : onNew);
    return { ...thread, rows: thread.rows.map((row) => ({ ...row, arm: drawn.arm })) };
  });
  for (const turn of measuredTurns(threads)) {
    if (!trial.end) trial = withTrialTurn(trial, turn, (first) => first);
  }
  return trial;
}

const called = (state: string) => ({ what: `\`${state}\``, holds: ({ end }: Trial) => end.state === state });
const trial = (name: string, base: Conditions, change: Conditions, counts: Experiment<Trial>['counts']) => ({
  name: `Trial: ${name}`,
  seeds: 1000,
  run: (work: Work) => runTrial(work, base, { ...base, ...change }),
  counts,
});

const skill = 'codex-review';
const FALSE_VERDICTS = ['confirmed', 'worse'].map((state) => ({ ...called(state), atMost: 0.05 }));

const reviews = { skill, findings: 0.6 };
const endedEarly = { what: 'ended early', holds: (ended: Trial) => weighTrial(ended, () => ({})).needs > 0 };

export const TRIALS: Experiment<Trial>[] = [
  trial('no effect', reviews, {}, FALSE_VERDICTS),
  trial(
    'no effect, all skills, 20% failures and bad ratings',
    { failureRate: 0.2, badRatingRate: 0.2 },
    {},
    FALSE_VERDICTS,
  ),
  trial('tokens halved', { skill }, { tokenFactor: 0.5 }, [{ ...called('confirmed'), atLeast: 0.8 }, endedEarly]),
  trial('tokens halved, same findings', reviews, { tokenFactor: 0.5 }, [called('confirmed'), called('inconclusive')]),
  trial('tokens down by a quarter', { skill }, { tokenFactor: 0.75 }, [called('confirmed')]),
  trial(
    'tokens halved, failures from 3% to 25%',
    { skill, failureRate: 0.03, failureKinds: BREAKDOWNS },
    { tokenFactor: 0.5, failureRate: 0.25 },
    [called('worse'), called('confirmed')],
  ),
  trial('tokens halved, no findings any more', reviews, { tokenFactor: 0.5, findings: 0 }, [
    called('worse'),
    { ...called('confirmed'), atMost: 0.05 },
  ]),
  trial('tokens halved, half the findings', reviews, { tokenFactor: 0.5, findings: 0.3 }, [
    called('worse'),
    called('confirmed'),
  ]),
  trial(
    'tokens halved, edits undone from 10% to 40%',
    { skill: 'codex-fix', undoneRate: 0.1 },
    { tokenFactor: 0.5, undoneRate: 0.4 },
    [called('worse'), called('confirmed')],
  ),
];
