import { describe, expect, test } from 'vitest';
import { isNearLimit } from '../../src/rules/replay/compactions.ts';
import { mechanicsSchema, NO_FIXES } from '../../src/rules/replay/fixes.ts';
import { changeOutputs, obeysCaps } from '../../src/rules/replay/outputs.ts';
import { droppedPolls, POLL, restoredPolls } from '../../src/rules/replay/polls.ts';
import { compactedTokens, followsSettings } from '../../src/rules/replay/recording.ts';
import { mechanicOf, mechanicsOf, withKey } from '../../src/rules/replay/settings.ts';

describe("what an agent's settings make it do", () => {
  const under = (agent, keys, window?) => mechanicsOf(agent, (path) => keys[path.join('.')] ?? null, window);
  const WAIT = 'features.multi_agent_v2.min_wait_timeout_ms';
  const PERCENT = 'env.CLAUDE_AUTOCOMPACT_PCT_OVERRIDE';

  test('when none is set', () => {
    expect(under('codex', {})).toStrictEqual({ outputCap: 10_000, waitsForSubagents: false });
    expect(under('claude', {})).toStrictEqual({ compactAt: 367_000, outputCap: 30_000, readCap: 25_000 });
    expect(under('claude', {}, 200_000).compactAt).toBe(167_000);
  });

  test.each([
    ['codex', 'model_auto_compact_token_limit', 90_000, 'compactAt', 90_000],
    ['codex', 'tool_output_token_limit', 2500, 'outputCap', 2500],
    ['codex', 'tool_output_token_limit', 0, 'outputCap', 10_000],
    ['codex', 'service_tier', 'priority', 'isPremiumTier', true],
    ['codex', 'service_tier', 'default', 'isPremiumTier', false],
    ['codex', WAIT, 240_000, 'waitsForSubagents', true],
    ['codex', WAIT, 239_999, 'waitsForSubagents', false],
    ['codex', 'approvals_reviewer', 'user', 'asksUser', true],
    ['claude', 'autoCompactWindow', 200_000, 'compactAt', 167_000],
    ['claude', 'bashOutputMaxChars', 8000, 'outputCap', 8000],
    ['claude', 'env.CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS', '5000', 'readCap', 5000],
    ['claude', 'promptCacheTtl', '1h', 'cacheMs', 3_600_000],
    ['claude', 'subagentPromptCacheTtl', '5m', 'subagentCacheMs', 300_000],
    ['claude', 'fastMode', true, 'isPremiumTier', true],
  ])('%s with %s = %j has %s %j, which a decision can record', (agent, key, value, name, expected) => {
    expect(mechanicsSchema.parse(under(agent, { [key]: value }))).toEqual({ ...under(agent, {}), [name]: expected });
    expect(mechanicOf(agent, key.split('.'))).toBe(name);
  });

  test("Claude Code's percentage is of the window less the answer, and can only lower the limit", () => {
    expect(['50', '99'].map((percent) => under('claude', { [PERCENT]: percent }).compactAt)).toEqual([
      190_000, 367_000,
    ]);
    expect(mechanicOf('claude', PERCENT.split('.'))).toBeUndefined();
  });

  test('with one key changed', () => {
    const setting = withKey((path) => path.length, ['a', 'b'], 'new');
    expect([setting(['a', 'b']), setting(['a'])]).toEqual(['new', 1]);
  });
});

test('settings reach the conversation and its subagents, and no reviewer of approvals', () => {
  const roles = ['main', 'subagent', 'forked-subagent', 'review', 'approval-review', 'advisor', 'side'];
  expect(roles.filter((role) => followsSettings({ role }))).toEqual(roles.slice(0, 4));
});

test('a size is near a limit from a fifth below it to a quarter above', () => {
  expect([79, 80, 125, 126].map((size) => isNearLimit(size, 100))).toEqual([false, true, true, false]);
  expect(isNearLimit(100)).toBe(false);
});

test.each([
  ['codex', undefined, 10_000, 30_000],
  ['claude', undefined, 10_000, 45_000],
  ['codex', undefined, 50_000, 53_000],
  ['claude', 1000, 10_000, 16_000],
  ['claude', 9000, 10_000, 19_000],
])('%s, whose own compactions kept %s, compacts a head of %d to %d', (agent, keptTokens, head, tokens) => {
  expect(compactedTokens({ agent, keptTokens }, head)).toBe(tokens);
});

describe('a cap on outputs', () => {
  /** The outputs of request 1, between those of two others. */
  const recordingOf = (agent, sent, full, isRead = 0) => ({
    agent,
    columns: { firstOutput: [0, 1, 2, 3] },
    outputs: { sentBytes: [90_000, sent, 90_000], fullBytes: [90_000, full, 90_000], isRead: [0, isRead, 0] },
  });

  // At 2,000, Codex lets 10,000 bytes through, Claude Code's Read 8,000, and at 8,000 its commands a preview of 2,300.
  const CAPS = { codex: { outputCap: 2000 }, claude: { outputCap: 8000, readCap: 2000 } };

  test.each([
    ['codex', 10_000, 10_000, 0, undefined],
    ['codex', 8000, 10_000, 0, undefined],
    ['codex', 7000, 50_000, 0, true],
    ['codex', 6999, 50_000, 0, undefined],
    ['codex', 12_000, 50_000, 0, true],
    ['codex', 12_001, 50_000, 0, false],
    ['codex', 11_000, 11_000, 0, undefined],
    ['claude', 2300, 8001, 0, true],
    ['claude', 2300, 8000, 0, undefined],
    ['claude', 12_000, 12_000, 0, undefined],
    ['claude', 12_001, 12_001, 0, false],
    ['claude', 9600, 50_000, 1, true],
    ['claude', 9601, 50_000, 1, false],
    ['claude', 7000, 7000, 1, undefined],
  ])('%s sent %d of %d bytes (Read: %d), so that it obeys is %s', (agent, sent, full, isRead, obeys) => {
    expect(obeysCaps(recordingOf(agent, sent, full, isRead), 1, CAPS[agent])).toBe(obeys);
  });

  const BACKWARDS = { outputCap: 7000, without: CAPS.codex };

  test.each([
    ['spares what is about its size', ['codex', 12_000, 12_000], CAPS.codex, 0, 0],
    ['is followed up by as much again', ['codex', 30_000, 30_000], CAPS.codex, -20_000 + 0.19 * 10_000, 1],
    ['or by the rest, if that is less', ['codex', 15_000, 15_000], CAPS.codex, -5000 + 0.19 * 5000, 1],
    ['or not again, if much was cut already', ['codex', 30_000, 50_000], CAPS.codex, -20_000, 1],
    ['cuts a Read', ['claude', 30_000, 30_000, 1], CAPS.claude, -22_000 + 0.4 * 8000, 1],
    [
      'has a saved command read under the cap on Read',
      ['claude', 20_000, 20_000],
      CAPS.claude,
      -17_700 + 0.4 * 8000,
      1,
    ],
    ['scales with the size factor', ['codex', 30_000, 30_000], { ...CAPS.codex, sizeFactor: 2 }, 2 * -18_100, 1],
    ['backwards gives the whole output', ['codex', 8000, 34_000], BACKWARDS, 26_000, -1],
    ['or what the old cap let through', ['codex', 11_000, 50_000], BACKWARDS, 34_000 - 11_000, -1],
    ['which is less outside code mode', ['codex', 8000, 50_000], BACKWARDS, 0.8 * 34_000 - 8000, -1],
    ['but not for Claude Code', ['claude', 7000, 50_000, 1], { readCap: 5000, without: CAPS.claude }, 13_000, -1],
    ['leaves a cut that the agent chose', ['codex', 2000, 50_000], BACKWARDS, 0, 0],
    ['undoes nothing if the old cap was the same', ['codex', 10_000, 50_000], { ...BACKWARDS, ...CAPS.codex }, 0, 0],
  ])('%s', (_, output, fixes, bytes, cuts) => {
    expect(changeOutputs(recordingOf(...output), 1, { ...NO_FIXES, ...fixes })).toMatchObject({
      tokens: expect.closeTo(bytes / 4),
      cuts,
    });
  });

  test('adds no follow-up to an output of which less than 70% was sent, and backwards keeps that of one', () => {
    const change = (fixes, sent, full) => changeOutputs(recordingOf('codex', sent, full), 1, { ...NO_FIXES, ...fixes });
    expect([34_999, 35_000].map((sent) => change(CAPS.codex, sent, 50_000).followUps)).toEqual([0, 0.19]);
    expect([48_571, 48_572].map((full) => change(BACKWARDS, 10_000, full).staysCut)).toEqual([false, true]);
    expect(change(BACKWARDS, 500, 500).staysCut).toBe(false);
  });
});

describe('polls', () => {
  /** Each step is a request: what it polled, the seconds until the next, and the size of its reply. */
  function columnsOf(steps) {
    const [time, toolOutputBytes] = [[1000], [0]];
    for (const [, seconds, bytes] of steps) {
      time.push(time.at(-1) + 1000 * seconds);
      toolOutputBytes.push(bytes);
    }
    return { time, toolOutputBytes, poll: [...steps.map(([kind]) => kind), POLL.none] };
  }
  const dropped = (steps, fixes) => [
    ...droppedPolls(columnsOf(steps), Uint32Array.from([...steps.keys(), steps.length]), fixes),
  ];
  const command = (seconds, bytes = 111) => [POLL.command, seconds, bytes];
  const subagent = (seconds, bytes = 46) => [POLL.subagent, seconds, bytes];
  const [SCRIPT, SILENT, NEWS] = [60, 47, 500];

  test.each([
    [
      'holds of 5, 10 and 20 seconds each spare the polls that they cover',
      Array(12).fill(command(5)),
      [1, 3, 4, 6, 7, 8, 9],
    ],
    ['what a hold leaves over counts toward the next', Array(8).fill(command(6)), [2, 3, 5, 6]],
    ['an instant poll needs a hold before it', Array(3).fill(command(0)), [1]],
    [
      'news stays, and the holds begin again',
      [command(1), command(1, NEWS), command(1), command(6), command(6), command(1)],
      [4],
    ],
    ['so they do after other work', [command(1), [POLL.none, 1, 111], command(1), command(1), command(1)], [3]],
    [
      'the start and the end of a script stay',
      [command(1), command(1, SCRIPT), command(1, SCRIPT), command(1), command(1)],
      [2],
    ],
    [
      'a script that ends without a word may be news',
      [command(1, SCRIPT), command(1, SILENT), command(1), command(1)],
      [],
    ],
    ['waits for a subagent are not held', Array(4).fill(subagent(1)), []],
  ])('%s', (_, steps, places) => {
    expect(dropped(steps, { holdsPolls: true })).toEqual(places);
  });

  test("an empty reply is known by the sizes of Codex's fixed words", () => {
    const isEmpty = (bytes) => dropped(Array(3).fill(command(1, bytes)), { holdsPolls: true }).length > 0;
    const edges = [47, 49, 60, 65, 111, 116, 146, 157];
    expect([...edges, 46, 50, 59, 66, 110, 117, 145, 158].filter(isEmpty)).toEqual(edges);
  });

  test.each([
    ['a wait of four minutes covers those that fit in it', Array(6).fill(subagent(60)), [1, 2, 3, 5]],
    ['it ends with an answer', [subagent(1), subagent(1, NEWS), subagent(1), subagent(1)], [1, 3]],
    ['it ends with other work', [subagent(1), command(1, 46), subagent(1)], []],
    ['polls of a command are not covered', Array(4).fill(command(1)), []],
  ])('%s', (_, steps, places) => {
    expect(dropped(steps, { waitsForSubagents: true })).toEqual(places);
  });

  test('the last wait of a context stays, since nothing shows when it ended', () => {
    const columns = columnsOf(Array(3).fill(subagent(1)));
    expect([...droppedPolls(columns, Uint32Array.of(0, 1, 2), { waitsForSubagents: true })]).toEqual([1]);
  });

  const [HELD, WAITED] = [{ holdsPolls: true }, { waitsForSubagents: true }];

  test.each([
    [command(30), HELD, 2],
    [command(5), HELD, -0.5],
    [command(900), HELD, 5],
    [command(30), WAITED, 0],
    [command(30), undefined, 0],
    [subagent(90), WAITED, 2],
    [subagent(900), WAITED, 8],
    [subagent(90), HELD, 0],
    [subagent(90), undefined, 0],
    [[POLL.none, 90], { ...HELD, ...WAITED }, 0],
  ])('backwards, %j without %j stands for %d more, at the old pace of 10 or 30 seconds', (step, without, polls) => {
    expect(restoredPolls(columnsOf([step]), 0, 1, { without, pollMs: [1, 10_000, 30_000] })).toBe(polls);
  });

  test('backwards, none is added after the last request, or at an unknown pace', () => {
    const restored = (next, pollMs) => restoredPolls(columnsOf([command(30)]), 0, next, { without: HELD, pollMs });
    expect([restored(undefined, [0, 10_000]), restored(1, [0, 0]), restored(1, undefined)]).toEqual([0, 0, 0]);
  });
});
