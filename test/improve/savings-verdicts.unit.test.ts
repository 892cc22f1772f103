import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withWindow } from '../../src/analyze/window.ts';
import { readConfig } from '../../src/config/store.ts';
import { agentReachedBy, appliedOf } from '../../src/improve/savings/applied.ts';
import { comparedSessions } from '../../src/improve/savings/compared.ts';
import { knownHarm } from '../../src/improve/savings/known-harm.ts';
import { sessionsSince } from '../../src/improve/savings/saved.ts';
import { judgeSavings } from '../../src/improve/savings/verdict.ts';
import { limitWeeks, withLimitShares } from '../../src/improve/savings/weekly-limit.ts';
import { appendRequests } from '../../src/log/request-lines.ts';
import { COMPARE_SKILL } from '../../src/log/row.ts';
import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS, WEEK_MS } from '../../src/system/time.ts';
import { recordedRequest } from '../support/requests.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const APPLIED = Date.parse('2026-05-20T12:00:00Z');
const minute = (count) => APPLIED + count * MINUTE_MS;

// A request costs $1: $0.90 for its fresh input, and $0.10 for what is cached. The premium tier costs twice as much.
const REQUEST = { model: 'm', inputTokens: 190_000, cachedInputTokens: 100_000 };
const priceTimes = (factor) => ({ input: 10 * factor, cachedInput: factor, output: 0 });
const PREMIUMS = { m: 2, level: 1, cheaper: 0.5, barelyCheaper: 0.995 };
const PRICES = Object.entries(PREMIUMS).flatMap(([model, factor]) => [
  [model, priceTimes(1)],
  [`${model}:priority`, priceTimes(factor)],
  [`${model}:fast`, priceTimes(factor)],
]);

/** `count` sessions, a minute apart from minute `from`. The other fields are those of each request. */
const sessions = (from, count, { requests = [{}], turn, ...fields } = {}) =>
  Array.from({ length: count }, (_, place) => ({
    at: from + place,
    turn,
    requests: requests.map((own) => ({ ...fields, ...own })),
  }));

/** Logs the sessions, each with its minute for an id, and hands `check` the window on them. */
function withLog(groups, check) {
  const world = createWorld();
  world.configure({ prices: Object.fromEntries(PRICES) });
  const logged = groups.flat().map(({ at, turn, requests }) => {
    const ids = { agent: requests[0].agent ?? 'codex', threadId: `${at}`, turnId: `${at}` };
    const usual = (seq) => ({ ...REQUEST, ...ids, id: `${at} ${seq}`, seq, startsContext: seq === 0 });
    return {
      row: {
        ts: isoTime(minute(at)),
        observer: 'history',
        origin: 'direct',
        newThread: true,
        outcome: 'ok',
        cwd: world.project,
        ...ids,
        ...turn,
      },
      requests: requests.map(({ ms = 0, ...own }, seq) =>
        recordedRequest({ ...usual(seq), time: minute(at) + ms, ...own }),
      ),
    };
  });
  world.addRows(logged.map(({ row }) => row));
  appendRequests(logged.flatMap(({ requests }) => requests));
  return withWindow({ until: APPLIED + DAY_MS, days: 30 }, (window) => check(window, world));
}

const change = (agent, path, to, more) => ({ kind: 'agent', agent, path: path.split('.'), from: null, to, ...more });
const decision = (at, changes, more) => ({
  ...{ ts: isoTime(minute(at)), decision: 'applied', candidateId: 'a rule', measure: 'sessionCost' },
  changes,
  ...more,
});
const mechanics = (before, after) => ({ mechanics: { before, after } });
const recordsOf = (ledger) => ({ config: readConfig(), ledger, edits: [] });
const applied = (window, entry, ...later) =>
  appliedOf(entry, agentReachedBy(entry), window, recordsOf([entry, ...later]));

const promise = (share) => ({ promised: { share, costUsd: 10 } });
const TIER = mechanics({ isPremiumTier: true }, { isPremiumTier: false });
const standardTier = (at, more) =>
  decision(at, [change('codex', 'service_tier', 'default')], { ...TIER, ...promise(0.4), ...more });
const noFastMode = (at, more) => standardTier(at, { changes: [change('claude', 'fastMode', false)], ...more });
const PREMIUM = { serviceTier: 'priority' };

/** The verdicts as they stood at the minute `until`. */
async function judged(window, until, ...ledger) {
  const { verdicts, saved } = await judgeSavings({
    ...recordsOf(ledger),
    window: window.with({ until: minute(until) }),
  });
  return { verdict: verdicts.get(ledger[0]), verdicts: [...verdicts.values()], total: saved };
}

test.each([
  ['codex', 'sessionCost', [{ kind: 'setting', key: 'holdPolls' }, { kind: 'thread' }]],
  ['claude', 'sessionCost', [{ kind: 'thread' }, change('claude', 'fastMode', false)]],
  [undefined, 'sessionCost', [{ kind: 'setting', key: 'effort' }]],
  [undefined, 'timeouts', [change('claude', 'fastMode', false)]],
])('a decision reaches %s if it is on %s and has %j', (agent, measure, changes) => {
  expect(agentReachedBy({ measure, changes })).toBe(agent);
});

describe('what the weeks before a change show', () => {
  const KEY = 'model_auto_compact_token_limit';
  const limit = (from, more) =>
    decision(0, [change('codex', KEY, 100_000, more)], mechanics({ compactAt: from }, { compactAt: 100_000 }));

  test('where contexts ended without a limit, which models had no room, and where and how long it held', () => {
    const compactedAt = (inputTokens) => ({
      requests: [{ inputTokens }, { inputTokens: 100_000, afterCompaction: true }],
    });
    const history = [150_000, 160_000, 200_000].map((size, place) => sessions(-3 + place, 1, compactedAt(size)));
    const small = Object.entries({ small: 105_000, roomy: 105_001, unused: 1000 }).flatMap(
      ([model, inputTokens], place) => sessions(-9 + place, 1, { model, inputTokens }),
    );
    const unseen = [sessions(-28 * 1440 - 9, 3), sessions(-19, 3, { agent: 'claude' }), sessions(1, 3)];
    const aside = sessions(-29, 1, { model: 'small', role: 'side' });
    return withLog([...history, small, aside, ...unseen], async (window) => {
      expect(await applied(window, { ...limit(undefined), ...promise(0.2) })).toMatchObject({
        ...{ from: APPLIED, to: Infinity, lastsUntil: Infinity, projects: undefined, inferredFrom: undefined },
        ...promise(0.2),
      });
      const inProject = limit(155_000, { project: '/app' });
      const tighter = { ...inProject, ts: isoTime(minute(5)) };
      const [replaced, undone] = [
        await applied(window, inProject, tighter),
        await applied(window, { ...limit(), undoneAt: tighter.ts }),
      ];
      expect(replaced).toMatchObject({ to: minute(5), lastsUntil: Infinity, projects: ['/app'] });
      expect(undone).toMatchObject({ to: minute(5), lastsUntil: minute(5) });
      expect([replaced.backwards, undone.backwards]).toEqual([
        { compactAt: 155_000, smallModels: ['small'] },
        { compactAt: 160_000, smallModels: ['small'] },
      ]);
    });
  });

  test('two compactions are no habit, and nor are three once as many sessions went further', () => {
    const compacted = { requests: [{ inputTokens: 150_000 }, { inputTokens: 100_000, afterCompaction: true }] };
    return withLog([sessions(-9, 3, compacted), sessions(-3, 3)], async (window) => {
      const oldLimitAt = async (at) =>
        (await applied(window, { ...limit(), ts: isoTime(minute(at)) })).backwards.compactAt;
      expect([await oldLimitAt(-7.5), await oldLimitAt(-1.5), await oldLimitAt(0)]).toEqual([
        Infinity,
        150_000,
        Infinity,
      ]);
    });
  });

  test('which models were mostly on the premium tier, the pace of polls, and what reviews cost', () => {
    const polls = [
      { polled: 'command' },
      { polled: 'command', ms: 10_000 },
      { polled: 'subagent', ms: 510_000 },
      { polled: 'command', ms: 540_000 },
    ];
    const history = [
      sessions(-30, 1, { requests: polls }),
      sessions(-15, 1, { role: 'approval-review', inputTokens: 290_000, cachedInputTokens: 100_000 }),
      sessions(-9, 1, { model: 'level', requests: [PREMIUM, {}] }),
    ];
    return withLog(history, async (window) => {
      const backwards = async (before, after) =>
        (await applied(window, decision(0, [change('codex', 'key', 1)], mechanics(before, after)))).backwards;
      expect(await backwards({}, { isPremiumTier: false })).toEqual({ isPremiumTier: true, premiumModels: ['level'] });
      expect(await backwards({ isPremiumTier: true }, { isPremiumTier: false })).toEqual({ isPremiumTier: true });
      // Reviews cost $2, and the rest $6.
      expect(await backwards({}, { asksUser: true })).toEqual({
        asksUser: false,
        reviewShare: 2 / 6,
        promptTokens: -820,
      });
      // The pause of 500 seconds counts as 60.
      const pollMs = [0, (10_000 + 60_000) / 2, 30_000];
      expect(await backwards({}, { holdsPolls: true })).toEqual({ holdsPolls: false, pollMs });
      expect(await backwards({}, { waitsForSubagents: true })).toEqual({ waitsForSubagents: false, pollMs });
      expect(await backwards({}, { cacheMs: HOUR_MS, compactAt: 900_000 })).toEqual({
        cacheMs: 300_000,
        compactAt: Infinity,
        smallModels: [],
      });
    });
  });

  test('for a decision of release 0.2.0, what it changed and promised, and any harm that it is known to do', () => {
    const starts = sessions(-9, 1, { agent: 'claude', inputTokens: 130_000 });
    return withLog([sessions(-1, 1, PREMIUM), starts], async (window, world) => {
      const old = (...changes) => applied(window, decision(0, changes));
      const tier = await old(change('codex', 'service_tier', null, { from: 'priority', project: '/app' }));
      expect(tier).toMatchObject({ promised: { share: 0.5, costUsd: null }, projects: undefined });
      expect([tier.mechanics, tier.backwards]).toEqual([{ isPremiumTier: false }, { isPremiumTier: true }]);
      expect(await knownHarm(tier)).toBeUndefined();

      const guide = await old(change('claude', 'skillOverrides.workflow-authoring', 'off'));
      expect([guide.mechanics, guide.promised]).toEqual([{}, undefined]);
      expect(await knownHarm(guide)).toMatch('sends its whole guide');
      for (const newer of [TIER, { compared: {} }])
        expect(await knownHarm({ ...guide, entry: { ...guide.entry, ...newer } })).toBeUndefined();

      const harmOf = async (to, from = null) =>
        knownHarm(await old(change('claude', 'autoCompactWindow', to, { from })));
      expect(await harmOf(400_001)).toMatch('raised the window');
      expect([await harmOf(400_000), await harmOf(500_000, 600_000)]).toEqual([undefined, undefined]);
      expect(await harmOf(200_000)).toMatch(/start at 130k tokens, .* again at 170k\.$/);
      put(world.claudePath('settings.json'), { env: { CLAUDE_AUTOCOMPACT_PCT_OVERRIDE: '50' } });
      expect(await harmOf(200_000)).toMatch('at 90k, which is the limit with your CLAUDE_AUTOCOMPACT_PCT_OVERRIDE.');
    });
  });
});

test('a session ran with what was compared if most of its requests did', () => {
  const helper = (model) => ({ role: 'subagent', contextId: 'helper', model });
  const log = [
    sessions(-1, 1, { model: 'the-new-one' }),
    sessions(1, 1, { effort: 'low', requests: [{ model: 'the-new-one' }, helper('small')] }),
    sessions(2, 1, { effort: 'high', requests: [{ model: 'the-new-one' }, {}, helper('m')] }),
    sessions(3, 1, { model: 'the-new-one' }),
    sessions(4, 1, { agent: 'claude' }),
  ];
  return withLog(log, async (window) => {
    const keptTo = async (compared) =>
      Object.fromEntries(await comparedSessions({ entry: { compared }, agent: 'codex', from: APPLIED }, window));
    expect(await keptTo({ model: 'new' })).toEqual({ 1: true, 2: false, 3: true });
    expect(await keptTo({ model: 'new', effort: 'low' })).toEqual({ 1: true, 2: false });
    expect(await keptTo({ subagentModel: 'small' })).toEqual({ 1: true, 2: false });
    expect(await keptTo(undefined)).toEqual({});

    const compared = { model: 'new', change: -0.5, interval: [-0.6, -0.2] };
    const entry = decision(0, [change('codex', 'model', 'new', { project: '/app' })], { compared });
    expect((await applied(window, entry)).projects).toEqual(['/app']);
  });
});

test('a session began with the first request of any of its contexts', () => {
  const helper = (contextId, ms) => ({ role: 'subagent', contextId, ms });
  const log = [sessions(1, 1), sessions(2, 1, { requests: [helper('late', 9000), {}, helper('early', 5000)] })];
  return withLog(log, async (window) => {
    const { threads } = await sessionsSince(window, 'codex', APPLIED);
    expect(Object.fromEntries(threads)).toMatchObject({ 1: { beganAt: minute(1) }, 2: { beganAt: minute(2) } });
  });
});

describe('a verdict', () => {
  test('has an amount from the first session, with cached input at its own rate, and a state from the third', () =>
    withLog([sessions(-1, 1, PREMIUM), sessions(1, 3), sessions(4, 1, { agent: 'claude' })], async (window) => {
      const unjudged = [
        standardTier(0, { decision: 'rejected' }),
        standardTier(0, { measure: 'timeouts' }),
        standardTier(1),
      ];
      const { verdicts, total: none } = await judged(window, 0, standardTier(0), ...unjudged);
      const inForce = { state: 'unknown', evidence: 'no new session has put it to the test' };
      expect([verdicts, none]).toMatchObject([
        [{ state: 'measuring', inForce, comparisons: [], against: [], confounders: [] }],
        null,
      ]);
      expect((await judged(window, 2, standardTier(0))).verdict).toMatchObject({
        state: 'measuring',
        saved: { costUsd: 2 },
      });

      const { verdict, total } = await judged(window, 9, standardTier(0));
      const saved = { costUsd: 3, share: 0.5, low: 0.5, high: 0.5, sessions: 3 };
      expect(verdict).toEqual({
        ...{ state: 'improved', basis: 'replayed', saved, ...promise(0.4) },
        ...{ comparisons: [], against: [], confounders: [], checks: [], needs: 0 },
        inForce: { state: 'yes', evidence: '3 of 3 sessions ran on the standard tier' },
      });
      expect(total).toMatchObject({
        ...saved,
        since: isoTime(APPLIED),
        promised: 0.4,
        agents: [{ agent: 'codex', ...saved }],
      });
    }));

  test('is part of a total over both agents, which keeps a value that was replaced at once', () =>
    withLog([sessions(2, 1, { agent: 'claude' }), sessions(6, 3)], async (window) => {
      const again = standardTier(5, { ...mechanics({}, { isPremiumTier: false }), promised: undefined });
      const fastMode = noFastMode(1, promise(0.8));
      const { verdicts, total } = await judged(window, 9, standardTier(4), again, fastMode);
      expect(verdicts.map(({ saved }) => saved.costUsd)).toEqual([0, 0, 1]);
      expect(total).toMatchObject({ costUsd: 4, share: 0.5, since: fastMode.ts, promised: (6 * 0.4 + 2 * 0.8) / 8 });
      expect(total.agents).toMatchObject([
        { agent: 'codex', costUsd: 3 },
        { agent: 'claude', costUsd: 1 },
      ]);
    }));

  test('is worse after three sessions have lost more than 1%', () =>
    withLog([sessions(1, 3, { model: 'cheaper' }), sessions(11, 3, { model: 'barelyCheaper' })], async (window) => {
      expect((await judged(window, 2, standardTier(0))).verdict.state).toBe('measuring');
      expect(await judged(window, 3, standardTier(0, { promised: undefined }))).toMatchObject({
        verdict: { state: 'worse', command: "tandem suggest --undo='a rule'" },
        total: { costUsd: -1.5, promised: null },
      });
      expect((await judged(window, 13, standardTier(10))).verdict.state).toBe('measuring');
    }));

  test('is no effect once ten sessions rule out half the promise, and else gives up after thirty', () =>
    withLog([sessions(1, 30, { model: 'level' })], async (window) => {
      const stateAt = async (until, share) =>
        (await judged(window, until, standardTier(0, promise(share)))).verdict.state;
      expect([await stateAt(9, 0.4), await stateAt(10, 0.4)]).toEqual(['measuring', 'no-effect']);
      expect([await stateAt(29, 0), await stateAt(30, 0)]).toEqual(['measuring', 'inconclusive']);

      // This may have saved up to 20%.
      const compared = { model: 'level', change: -0.1, interval: [-0.2, 0.1] };
      const { verdicts } = await judged(
        window,
        10,
        ...[0.39, 0.41].map((share, place) =>
          decision(0, [change('codex', `key${place}`, 1)], { compared, ...promise(share) }),
        ),
      );
      expect(verdicts.map(({ state }) => state)).toEqual(['measuring', 'no-effect']);
    }));

  test('is not in force when most of the last ten sessions ignore it, and keeps only what it once saved', () =>
    withLog(
      [sessions(1, 10, { agent: 'claude' }), sessions(11, 12, { agent: 'claude', serviceTier: 'fast' })],
      async (window, world) => {
        const inForce = (state, kept) => ({
          state,
          evidence: `${kept} of the last 10 sessions ran on the standard tier`,
        });
        expect((await judged(window, 15, noFastMode(0))).verdict.inForce).toEqual(inForce('yes', 5));
        put(join(world.project, '.claude', 'settings.json'), { fastMode: false });
        expect(await judged(window, 22, noFastMode(0))).toMatchObject({
          verdict: {
            state: 'not-in-force',
            inForce: inForce('no', 0),
            note: expect.stringMatching(/likely cause is a --settings.*start Claude Code/),
          },
          total: { costUsd: 10 },
        });

        const rival = put(join(world.project, '.claude', 'settings.json'), { fastMode: true });
        expect((await judged(window, 12, noFastMode(0))).verdict).toMatchObject({
          inForce: { state: 'yes' },
          note: `In some sessions it is overridden by ${rival}. Change or remove the setting there.`,
        });
        expect(await judged(window, 16, noFastMode(6.5))).toMatchObject({
          verdict: {
            saved: { costUsd: 0, high: 0, sessions: 10 },
            note: expect.stringContaining(`overridden by ${rival}.`),
          },
          total: null,
        });
        put(rival, { permissions: { deny: ['Read(.env)'] } });
        const denied = {
          kind: 'agent',
          agent: 'claude',
          path: ['permissions', 'deny'],
          to: 'Workflow',
          isElement: true,
        };
        const withList = noFastMode(10.5, { changes: [denied] });
        expect((await judged(window, 11, withList)).verdict.note).toMatch(/^The likely cause/);
        const unset = noFastMode(10.5, { changes: [change('claude', 'fastMode', null)] });
        expect((await judged(window, 11, unset)).verdict.note).toMatch(/^With fastMode unset/);
      },
    ));

  test('goes by the order of the sessions, and is in force while any part of it is', () => {
    // These write to the cache for five minutes, and still cost $1.
    const claude = { agent: 'claude', inputTokens: 180_000, cacheWriteTokens: 40_000 };
    const log = [sessions(1, 5, claude), sessions(6, 10, { ...claude, serviceTier: 'fast' }), sessions(16, 6, claude)];
    return withLog(log, async (window) => {
      const both = noFastMode(0, mechanics({ isPremiumTier: true }, { isPremiumTier: false, cacheMs: HOUR_MS }));
      expect((await judged(window, 15, both)).verdict).toMatchObject({ state: 'not-in-force', saved: { costUsd: 5 } });
      expect((await judged(window, 21, both)).verdict).toMatchObject({ state: 'improved', saved: { costUsd: 11 } });
    });
  });

  test('is worse, whatever it saves, if turns are cancelled more often in sessions that it reached', () =>
    withLog([sessions(-20, 20, PREMIUM), sessions(1, 15, { turn: { outcome: 'user-cancelled' } })], async (window) => {
      const cap = decision(0, [change('codex', 'tool_output_token_limit', 9)], mechanics({}, { outputCap: 9 }));
      const sentence = decision(0, [{ kind: 'instruction', agent: 'codex', from: null, to: 'Wait.' }]);
      const { verdicts } = await judged(window, 15, standardTier(0), sentence, cap);
      expect(verdicts).toMatchObject([
        { state: 'worse', against: ['cancels'], saved: { costUsd: 15 } },
        { state: 'worse', against: ['cancels'] },
        { state: 'measuring', against: [] },
      ]);
    }));

  test('on a limit needs clear checks to be improved, and is worse when they fail', () => {
    const full = { inputTokens: 100_000, cachedInputTokens: 0 };
    const loop = [full, { inputTokens: 30_000, cachedInputTokens: 0, afterCompaction: true }];
    const calm = [...loop, ...Array(200).fill({ inputTokens: 30_000, cachedInputTokens: 30_000 })];
    const log = [
      sessions(-1, 1),
      sessions(1, 2, { requests: calm }),
      sessions(3, 3, { requests: [...loop, ...loop, ...calm] }),
      sessions(11, 3, { requests: calm }),
    ];
    return withLog(log, async (window) => {
      const both = mechanics({ isPremiumTier: true }, { compactAt: 100_000, isPremiumTier: false });
      const limit = standardTier(0, both);
      expect((await judged(window, 13, standardTier(10, both))).verdict).toMatchObject({
        state: 'improved',
        checks: [{ finding: 'clear' }],
      });
      const [{ verdict: doubtful }, { verdict: worse }] = [
        await judged(window, 3, limit),
        await judged(window, 5, limit),
      ];
      expect([doubtful.state, doubtful.saved.low > 0, worse.state]).toEqual(['measuring', true, 'worse']);
      expect(doubtful.inForce.evidence).toBe(
        '3 of 3 sessions compacted at about 100k tokens, and 3 of 3 sessions ran on the standard tier',
      );
    });
  });

  test('on a smaller start counts what the last start before it had', () => {
    const system = { kind: 'system', name: '', bytes: 9 };
    const before = sessions(-1, 1, {
      agent: 'claude',
      start: [system, { kind: 'skill', name: 'pdf', bytes: 4 * 19_000 }],
    });
    return withLog([before, sessions(1, 1, { agent: 'claude', start: [system] })], async (window) => {
      const hiding = (skill, more) => decision(0, [change('claude', `skillOverrides.${skill}`, 'off')], more);
      const { verdicts } = await judged(window, 1, hiding('pdf', mechanics({}, {})), hiding('workflow-authoring'));
      expect(verdicts).toMatchObject([
        { saved: { costUsd: 0.1 }, inForce: { evidence: '1 of 1 session started without what was switched off' } },
        { state: 'worse', note: expect.stringContaining('whole guide') },
      ]);
    });
  });

  test('that cannot be replayed says how its habit changed until it was undone', () => {
    const [poll, fork, review] = [{ polled: 'command' }, { role: 'forked-subagent' }, { role: 'approval-review' }];
    const log = [
      sessions(-1, 1, { requests: [poll, poll, fork, {}] }),
      sessions(1, 1, { requests: [poll, fork, review, review] }),
    ];
    return withLog([...log, sessions(2, 1, { agent: 'claude' }), sessions(6, 1)], async (window) => {
      const sentence = (rule, at = 0) =>
        decision(at, [{ kind: 'instruction', agent: 'codex', from: null, to: rule }], {
          rule,
          undoneAt: isoTime(minute(5)),
        });
      const rules = ['polling', 'subagent-cost', 'approval-review', 'other'];
      const { verdicts, total } = await judged(
        window,
        9,
        sentence('polling', -2),
        ...rules.map((rule) => sentence(rule)),
        sentence('polling', 3),
      );
      const unknown = ['measuring', 'Its saving cannot be replayed.'];
      expect(verdicts.map(({ state, note }) => [state, note])).toEqual([
        unknown,
        ['done', 'Polls fell from 50% of requests to 25%. Its saving cannot be replayed.'],
        ['done', "Forked subagents' requests went from 25% of requests to 25%. Its saving cannot be replayed."],
        ['done', 'Reviews of approvals went from 0% of requests to 50%. Its saving cannot be replayed.'],
        unknown,
        unknown,
      ]);
      expect([verdicts[1].basis, total]).toEqual(['observational', null]);
    });
  });
});

test("Codex's amounts are given as shares of its weekly limit, at the rate of the last four weeks", () => {
  /** A reading after each session of $1, by the minute from the week's first. */
  const week = (daysAgo, readings, turn?) =>
    Object.entries(readings).flatMap(([at, usedPercent]) => {
      const weekly = { windowMinutes: 10_080, usedPercent, resetsAt: isoTime(APPLIED - daysAgo * DAY_MS + WEEK_MS) };
      const quota = [
        weekly,
        { ...weekly, usedPercent: 1, windowMinutes: 300 },
        { ...weekly, usedPercent: 1, limit: 'other' },
      ];
      return sessions(-daysAgo * 1440 + Number(at), 1, { turn: { quota, ...turn } });
    });
  // Over an hour without a reading may hide use elsewhere, and a full limit cannot rise. A comparison uses it too.
  const log = [
    week(28, { 0: 0, 1: 90 }),
    week(10, { 0: 0, 60: 10, 121: 50 }),
    week(3, { 0: 80, 1: 90, 2: 100, 3: 100 }, { skill: COMPARE_SKILL }),
  ];
  return withLog([...log, sessions(-10 * 1440 + 30, 1, { agent: 'claude' })], async (window) => {
    expect(await limitWeeks(window.with({ filter: { agent: 'codex' } }))).toMatchObject([
      { points: 90, usd: 1 },
      { points: 10, usd: 1 },
      { points: 20, usd: 2 },
    ]);
    const amounts = (more) => [
      { agent: 'codex', costUsd: 3, ...more },
      { agent: 'claude', costUsd: 3 },
      { agent: 'codex', costUsd: null },
    ];
    const changes = (more) =>
      amounts(more).map((amount) => ({
        ...decision(0, [change(amount.agent, 'key', 1)]),
        saved: amount,
        promised: amount,
      }));
    const NONE = { candidates: [], totalSavings: [], changes: [], saved: null };
    const advice = (more) => ({
      ...NONE,
      candidates: [{ saving: amounts(more)[0] }],
      totalSavings: amounts(more),
    });
    const savings = (more) => ({ ...NONE, changes: changes(more), saved: { agents: amounts(more) } });
    for (const figures of [advice, savings])
      expect(await withLimitShares(figures(), window)).toEqual(figures({ limitShare: 0.3 }));
    expect(await withLimitShares(advice(), window.with({ until: APPLIED - 5 * DAY_MS }))).toEqual(advice());
  });
});
