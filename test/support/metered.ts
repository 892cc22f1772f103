// A scratch user whose real agent does the same scripted work in every session, on a mock that charges for what it is
// sent. It measures what a setting saves, to be held against what Tandem predicts.
//
//   const user = await meteredUser({ agent: 'codex', model: 'gpt-5.5', steps: [8000, { pause: 10 }, 8000] });
//   const { usd, requests } = await user.session();
//
// The steps:
//   8000                            a command that prints this many bytes
//   { read: 8000 }                  Claude's Read of a file of that size. Codex prints it
//   { shell: 'ls', args }           any command, with more arguments for the agent's tool
//   { slow: 'sleep 12', waitMs }    a command that Codex polls until it ends. It takes real time, and a poll takes 5 s
//                                   or more unless `inScript` has a script of code mode await the command. Claude
//                                   runs it again with more time if it is stopped
//   { subagent: [...steps], waitMs, args }   starts a subagent and waits for it. `args` go to the tool that starts it
//   { think: 2 }                    the next answer takes this many real seconds
//   { pause: 10 }                   this many minutes pass before the request that takes the next step
//   { away: 90 }                    the turn ends, and the user resumes the session this many minutes later
//   { raw: {...} }                  a step of the agent's mock, as it is
//
// The other options:
//   settings      an object for Claude Code's settings.json, or TOML for the top of Codex's config.toml
//   version       of Codex
//   isAttended    runs Claude Code in a terminal, or Codex as an editor does, for a user who approves what it asks
//   args          more arguments for the agent's command
//   prepare       (world) => ..., run once before the first session
//   reread        the steps that follow each compaction
//   followUpRate  the share of cut outputs that the model follows up, evenly spread
//   pricedAs      the model whose prices stand in for one that the price library lacks
import { join } from 'node:path';
import { expect } from 'vitest';
import { SCRIPTED } from './metered/agents.ts';
import { createClock, REAL_TIME } from './metered/clock.ts';
import { BYTES_PER_TOKEN, priceOf } from './metered/meter.ts';
import { put } from './scratch.ts';
import { createWorld } from './world.ts';

const CALL_TOKENS = 100;
/** About 20,000 tokens, as after real compactions, in outputs too small for any advised cap to cut. */
const REREAD = Array(10).fill(7600);
const MINUTES_BETWEEN_SESSIONS = 24 * 60;

const prose = (bytes, seed) =>
  `${seed} ${'lorem ipsum dolor sit amet '.repeat(bytes / 27 + 1)}`.slice(0, bytes).replace(/(.{79})./g, '$1\n');

/** The model's side of one session: a conversation for the main agent, and one for each subagent. */
function scriptedModel(world, clock, scripted, { steps, reread = REREAD, followUpRate = scripted.followUpRate }) {
  const started = [];
  const subagents = new Map();
  let [files, cuts] = [0, 0];
  const followsUp = () => Math.round(cuts * followUpRate) < Math.round(++cuts * followUpRate);

  function* perform(step, self) {
    const bytes = typeof step === 'number' ? step : step.read;
    if (bytes !== undefined) {
      const file = put(join(world.project, `out-${++files}.txt`), prose(bytes, files));
      yield* scripted[step.read ? 'read' : 'print'](file, { followsUp, bytes });
    } else if (step.subagent) {
      const child = conversation(step.subagent);
      started.push(child);
      yield* scripted.subagent(step, () => child.isDone);
    } else if (step.away) {
      self.awayFor = step.away;
      yield { text: 'Done for now.' };
    } else if (step.slow) yield* scripted.slow(step);
    else if (step.pause) clock.jump(step.pause);
    else if (step.think) self.thinksMs = step.think * 1000;
    else yield step.raw ?? scripted.shell(step.shell, step.args);
  }

  function conversation(own) {
    const self = { left: [...own], isDone: false, awayFor: 0, thinksMs: 0, next };
    function* work() {
      while (self.left.length > 0) yield* perform(self.left.shift(), self);
    }
    const run = work();
    function next(news) {
      const { value = { text: 'Done.' }, done } = run.next(news);
      const delayMs = self.thinksMs;
      self.thinksMs = 0;
      if (done) setTimeout(() => Object.assign(self, { isDone: true }), delayMs);
      return { delayMs, ...value };
    }
    return self;
  }

  const main = conversation(steps);
  function answer({ kind, subagent, news }) {
    if (kind === 'side') return { text: 'OK' };
    if (subagent && !subagents.has(subagent)) subagents.set(subagent, started.shift() ?? conversation([]));
    const speaker = subagent ? subagents.get(subagent) : main;
    if (kind === 'work') return speaker.next(news);
    speaker.left.unshift(...reread);
    return { text: prose(scripted.summaryTokens * BYTES_PER_TOKEN, files) };
  }
  return { main, answer };
}

/** A world with `session()`, which does the work a day after the last time and returns the mock's own bill. */
export async function meteredUser(work) {
  const { agent, pricedAs, args = [], prepare } = work;
  const world = createWorld();
  const clock = createClock(world);
  const scripted = SCRIPTED[agent];
  let current = null;

  const runAgent = await scripted.serve(world, clock, work, (request) => {
    const { kind, subagent, tier, body } = request;
    // The step comes first, since a pause decides what is still cached.
    const step = current.model.answer(request);
    const output = kind === 'summary' ? scripted.summaryTokens : CALL_TOKENS;
    const bill = { kind, subagent, model: body.model, tier, time: clock.now(), step, ...request.measure(), output };
    current.requests.push({ ...bill, usd: priceOf(bill, { providerId: scripted.providerId, pricedAs }) });
    if (kind === 'work' && !subagent) current.lastBody = body;
    return { step, bill };
  });
  await prepare?.(world);

  /** `changes` replace options of the work for this session, such as its steps. */
  async function session(changes = {}) {
    if (current) clock.jump(MINUTES_BETWEEN_SESSIONS);
    const model = scriptedModel(world, clock, scripted, { ...work, ...changes });
    const began = clock.now();
    current = { model, requests: [] };
    for (let isResumed = false; !isResumed || model.main.awayFor; isResumed = true) {
      if (isResumed) clock.jump(model.main.awayFor);
      model.main.awayFor = 0;
      await runAgent(isResumed, args, {
        input: 'Do the work.',
        env: REAL_TIME,
        reject: true,
        cwd: changes.cwd ?? world.project,
      });
    }
    clock.dateHistories();
    expect(model.main.left, 'the steps that the agent never took').toEqual([]);
    const { requests, lastBody } = current;
    return { began, requests, lastBody, usd: requests.reduce((sum, { usd }) => sum + usd, 0) };
  }
  return Object.assign(world, { clock, session });
}

/**
 * Does the work, applies the advice `ids` (one, or several as in "a,b"), and does it again. `earlier` and `meanwhile`
 * can give the user other history, before and after the first session. `predicted` and `measured` are shares of a
 * session's cost, `changes` and `saved` are the report's, and `counted` is Tandem's cost of each session.
 */
export async function predictAndMeasure(ids, { earlier, meanwhile, ...work }) {
  const user = await meteredUser(work);
  await earlier?.(user);
  const before = await user.session();
  await meanwhile?.(user);
  const { candidates } = await user.json(['analyze']);
  const advice = ids.split(',').map((id) => candidates.find((candidate) => candidate.id === id));
  if (advice.includes(undefined)) throw new Error(`The advice is ${candidates.map(({ id }) => id)}, and not ${ids}`);
  await user.ok(['suggest', `--apply=${advice.map(({ number }) => number)}`, '--no-import']);
  const after = await user.session();
  const { changes, saved } = await user.json(['analyze']);
  const counted = await user.query(
    `SELECT sum(costUsd) AS usd FROM requests WHERE ts >= epoch_ms(${before.began})
     GROUP BY ts >= epoch_ms(${after.began}) ORDER BY min(ts)`,
  );
  const predicted = advice.length > 1 ? saved?.promised : advice[0].saving.share;
  const measured = 1 - after.usd / before.usd;
  return { user, advice, changes, saved, before, after, counted, predicted, measured };
}

/** A test looks for the calls of this and of `expectProved`, to find any key that advice writes with no proof. */
export function expectWritten(advice, keys) {
  const keyOf = ({ path, key }) => key ?? (path[0] === 'skillOverrides' ? path[0] : path.join('.'));
  const written = advice.flatMap(({ changes }) => changes).map(keyOf);
  expect([...new Set(written)].sort()).toEqual(keys.toSorted());
}

/** The proof that each of `keys` needs before advice may write it. */
export function expectProved({ advice, changes, saved, before, after, counted, predicted, measured }, keys) {
  const figures = [predicted, measured, saved?.share].map((share) => `${(share * 100).toFixed(1)}%`);
  if (process.env.SHOW_PROOFS) console.log(`${keys}: predicted, measured and reported as saved: ${figures.join(' ')}`);
  expectWritten(advice, keys);
  expect(measured, 'the share by which the bill fell').toBeGreaterThan(0);
  expect(predicted, 'the predicted share').toBeLessThanOrEqual(measured + 0.03);
  expect(changes.map(({ inForce }) => inForce?.state)).toEqual(advice.map(() => 'yes'));
  for (const { share } of changes.length > 1 ? [saved] : [saved, changes[0].saved])
    expect(Math.abs(share - measured), `a saved share of ${share}, against ${measured}`).toBeLessThanOrEqual(0.05);
  for (const [session, { usd }] of [before, after].entries())
    expect(Math.abs(counted[session].usd / usd - 1), "Tandem's cost against the bill").toBeLessThanOrEqual(0.005);
}
