import { drawArm, trialTurnOf, weighTrial, withTrialTurn } from '../../src/improve/trials/design.ts';
import type { Trial } from '../../src/improve/trials/trial.ts';
import { DAY_MS, isoTime } from '../../src/system/time.ts';
import type { Count, Experiment } from './experiment.ts';
import { pricing } from './history.ts';
import { BREAKDOWNS, CHANGED_AT, type Conditions, type Work } from './work.ts';

/** So that a cut in list prices falls in the middle. */
const STARTED_AT = CHANGED_AT - 10 * DAY_MS;

/** Five threads a day. The trial is consulted after every turn, as the runner does. */
function runTrial(work: Work, onOld: Conditions, onNew: Conditions): Trial {
  let trial: Trial = {
    id: 'simulated',
    candidateId: 'simulated',
    title: '',
    startedAt: isoTime(STARTED_AT),
    measure: 'tokens',
    exceptSkills: [],
    changes: [],
    turns: [],
  };
  const ratedBad = new Set<string>();
  const turns = work.startTimes(105, STARTED_AT, STARTED_AT + 21 * DAY_MS).flatMap((time) => {
    const { arm, trial: drawn } = drawArm(trial, work.random.uniform);
    trial = drawn;
    const { rows, rating } = work.thread(time, arm === 'old' ? onOld : onNew);
    if (rating === 'bad') ratedBad.add(rows[0].threadId);
    return rows.map((row) => trialTurnOf(trial, row, { arm }, pricing));
  });
  for (const turn of turns.sort((a, b) => a.endMs - b.endMs)) {
    if (!trial.end) trial = withTrialTurn(trial, turn, ({ threadId }) => ({ isRatedBad: ratedBad.has(threadId) }));
  }
  return trial;
}

const called = (state: string) => ({ what: `\`${state}\``, holds: ({ end }: Trial) => end.state === state });
const trial = (name: string, base: Conditions, change: Conditions, counts: Count<Trial>[], seeds = 60) => ({
  name: `Trial: ${name}`,
  seeds,
  run: (work: Work) => runTrial(work, base, { ...base, ...change }),
  counts,
});

const skill = 'codex-review';
const FALSE_VERDICTS = ['confirmed', 'worse'].map((state) => ({ ...called(state), atMost: 0.05 }));

const reviews = { skill, findings: 0.6 };
const endedEarly = { what: 'ended early', holds: (ended: Trial) => weighTrial(ended, () => ({})).needs > 0 };

export const TRIALS: Experiment<Trial>[] = [
  trial('no effect', reviews, {}, FALSE_VERDICTS, 200),
  trial(
    'no effect, all skills, 20% failures and bad ratings',
    { failureRate: 0.2, badRatingRate: 0.2 },
    {},
    FALSE_VERDICTS,
    200,
  ),
  trial('tokens halved', { skill }, { tokenFactor: 0.5 }, [{ ...called('confirmed'), atLeast: 0.8 }, endedEarly], 400),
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
