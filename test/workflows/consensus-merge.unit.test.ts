import fc from 'fast-check';
import { expect, test } from 'vitest';
import { settingsSchema } from '../../src/config/settings.ts';
import { renderConsensus } from '../../src/workflows/consensus/markdown.ts';
import { mergePlans } from '../../src/workflows/consensus/merge.ts';
import { HEADS, readTopics } from '../../src/workflows/consensus/topics.ts';

const settingsWith = (cerberusConfig = {}) => settingsSchema.parse({ cerberusConfig }).cerberusConfig;
const asPlans = (texts) => texts.map((text, index) => ({ head: HEADS[index], text }));
const merge = (texts, settings?) => mergePlans(asPlans(texts), settingsWith(settings));
const under = (heading, ...texts) => texts.map((text) => `## ${heading}\n- ${text}`);
const standings = ({ points }) => points.map(({ standing, chosen }) => `${standing} ${chosen.head}`);

const word = fc.constantFrom(
  ...'cache caching redis not the src/a.ts 60 avoid , . 캐시를 않는다 缓存 使わない 🙂'.split(' '),
);
const sentence = fc.array(word, { minLength: 1, maxLength: 6 }).map((words) => words.join(' '));
const bullets = fc.array(sentence, { maxLength: 4 });
const outline = fc.record({
  Decision: fc.tuple(sentence),
  Reasons: bullets,
  Risks: bullets,
  Steps: bullets,
  Other: bullets,
});
const written = (sections) =>
  Object.entries(sections)
    .flatMap(([heading, items]) => [`## ${heading}`, ...items.map((item) => `- ${item}`)])
    .join('\n');
const outlines = fc.array(outline, { minLength: 2, maxLength: 3 });

test('the merge ignores the order of the plans', () => {
  const orders = outlines
    .map((all) => asPlans(all.map(written)))
    .chain((plans) => fc.tuple(fc.constant(plans), fc.shuffledSubarray(plans, { minLength: plans.length })));
  fc.assert(
    fc.property(orders, ([plans, shuffled]) => {
      expect(mergePlans(shuffled, settingsWith())).toEqual(mergePlans(plans, settingsWith()));
    }),
  );
});

test('the merge drops no topic, and the text shows every statement that differs', () => {
  fc.assert(
    fc.property(outlines, (all) => {
      const merged = merge(all.map(written));
      const given = all.flatMap((sections, index) =>
        Object.values(sections)
          .flat()
          .map((text) => `${HEADS[index]} ${text}`),
      );
      const kept = merged.points.flatMap(({ chosen, agreeing, outvoted }) => [chosen, ...agreeing, ...outvoted]);
      expect(kept.map(({ head, text }) => `${head} ${text}`).sort()).toEqual(given.sort());
      const shown = renderConsensus(merged);
      for (const { text } of merged.points.flatMap(({ chosen, outvoted }) => [chosen, ...outvoted]))
        expect(shown).toContain(`- ${text} (`);
    }),
  );
});

test('identical plans score 1, with no help from the multiplier', () => {
  fc.assert(
    fc.property(outline, fc.constantFrom(2, 3), (sections, heads) => {
      const merged = merge(Array(heads).fill(written(sections)), { decisionMultiplier: 1 });
      expect(merged).toMatchObject({ score: 1, label: 'high' });
      expect(renderConsensus(merged)).not.toContain('Dissent');
    }),
  );
});

test('three different decisions are a conflict, however much else is shared', () => {
  const steps =
    '\n## Next Steps\n- Measure\n- Write tests\n- Deploy\n- Watch errors\n- Document\n- Clean up\n- Announce\n- Rest';
  const merged = merge(under('Decision', 'Use Redis', 'Use Postgres', 'Keep files').map((plan) => plan + steps));
  expect(merged).toMatchObject({ score: 0.727, label: 'low' });
  expect(renderConsensus(merged)).toContain(
    '## Decision: in conflict\n\n- Use Redis (h1)\n- Use Postgres (h2)\n- Keep files (h3)',
  );
});

test('decisions that differ only in the thing they name are a conflict too', () => {
  const texts = ['Redis', 'Postgres', '`lmdb`'].map((name) => `Store user sessions in ${name} with a short expiry`);
  expect(standings(merge(under('Decision', ...texts)))).toEqual(['conflict h1', 'conflict h2', 'conflict h3']);
});

test('two heads outvote the heaviest, whose decision is shown as disputed', () => {
  const lone = merge(under('Decision', 'Use Redis.', 'We should use Redis', 'Use Postgres'));
  expect(renderConsensus(lone)).toContain('- Use Postgres (h3; against h1, h2)');
  const [there, back] = ['Move sessions from Redis to Postgres', 'Move sessions from Postgres to Redis'];
  expect(merge(under('Decision', there, there, back)).points).toMatchObject([
    { chosen: { text: there }, outvoted: [{ text: back }] },
  ]);
});

test.each([
  ['Cache the sessions in Redis', 'Caching a session in Redis.', "Don't cache the sessions in Redis"],
  ['Use Redis, not Memcached', 'Use Redis instead of Memcached', 'Use Memcached, not Redis'],
  ['세션을 Redis에 저장한다', '세션은 Redis에 저장합니다', '세션을 Redis에 저장하지 않는다'],
  ['セッションをRedisに保存する', 'セッションはRedisに保存します。', 'セッションをRedisに保存しない'],
  ['把会话保存在Redis', '将会话保存在 Redis。', '不要把会话保存在Redis'],
])('"%s" joins "%s" and is kept apart from "%s"', (...texts) => {
  expect(merge(under('Next Steps', ...texts)).points).toMatchObject([
    { standing: 'adopted', agreeing: [{}], opposedBy: ['h3'], missing: [] },
    { standing: 'disputed', chosen: { head: 'h3' }, opposedBy: ['h1', 'h2'] },
  ]);
});

test.each([
  ['결정', '세션을 저장한다', '로그를 삭제한다'],
  ['決定', 'セッションを保存する', 'ログを削除する'],
  ['决策', '保存会话', '删除日志'],
])('unrelated decisions under "%s" do not agree', (heading, ...texts) => {
  expect(standings(merge(under(heading, ...texts)))).toEqual(['conflict h1', 'conflict h2']);
});

test('a lone risk is kept, a lone step is a minority, and a silent head is named', () => {
  const merged = merge([
    '## Risks\n- Data loss\n## Steps\n- Add tests',
    '## Steps\n- Add a test',
    '## Steps\n- Bump the version',
  ]);
  expect(merged.score).toBe(0.2);
  expect(standings(merged)).toEqual(['adopted h1', 'minority h3', 'adopted h2']);
  expect(renderConsensus(merged)).toContain('- h3 leaves out: Add a test');
});

test('weights and thresholds are settings, and different figures never pass for agreement', () => {
  const plans = under(
    'Steps',
    ...[60, 70, 80].map((ttl) => `Expire every idle guest session cache entry kept on disk after ${ttl} seconds`),
  );
  expect(merge(plans)).toMatchObject({ score: 0.5, points: [{ chosen: { head: 'h3' }, outvoted: [{}, {}] }] });
  expect(standings(merge(plans, { headWeights: { h2: 2 } }))).toEqual(['adopted h2']);
  expect(merge(plans, { jaccardGroupThreshold: 0.95 }).score).toBe(0);
});

test('reads prose, wrapped lines, sub-items, code and bold headings', () => {
  const text = `# Plan\r\nIntro.\r\n\r\n**Decision**\r\nUse **Redis**\r\nfor sessions.\r\n\r\nSoon.
## Next Steps\n### First\n  1. Add a client\n     - pooled\n\n\`\`\`sh\n# install\n\`\`\`\n  2) Ship\n---`;
  expect(readTopics({ head: 'h1', text }).map(({ kind, text, details }) => [kind, text, ...details])).toEqual([
    ['note', 'Intro.'],
    ['decision', 'Use Redis for sessions.', 'Soon.'],
    ['step', 'Add a client', 'pooled', '# install'],
    ['step', 'Ship'],
  ]);
});

test.each([
  [['in memory', 'on disk', 'in the database'].map((place) => `Keep the session cache of the web server ${place}.`)],
  [['메모리', '디스크', '데이터베이스'].map((place) => `웹 서버의 세션 캐시는 ${place}에 저장한다.`)],
  [['メモリ', 'ディスク', 'データベース'].map((place) => `サーバーのセッションのキャッシュを${place}に保存する。`)],
  [['内存', '磁盘', '数据库'].map((place) => `把网站服务器的会话缓存保存在${place}。`)],
])('decisions that differ in one ordinary word are a conflict: %j', (texts) => {
  const merged = merge(under('Decision', ...texts));
  expect([merged.label, ...standings(merged)]).toEqual(['low', 'conflict h1', 'conflict h2', 'conflict h3']);
});

test('a decision that only adds to another is no conflict', () => {
  const texts = ['Use Redis for the session cache', 'Adopt Redis as the shared session cache'];
  expect(standings(merge(under('Decision', ...texts)))).toEqual(['adopted h2']);
});

test.each([
  '## Decision: Use Redis.',
  '**Decision:** Use Redis.',
  '**Decision**: Use Redis.',
  '## 决策：Use Redis.',
  '# The caching decision\n\n## Decision\nUse Redis.',
  '```markdown\n## Decision\nUse Redis.',
])('finds the decision in %j', (opening) => {
  const topics = readTopics({ head: 'h1', text: `${opening}\n\n## Next Steps\n### Step 1: Add a client\n` });
  expect(topics.map(({ kind, text }) => `${kind} ${text}`)).toEqual(['decision Use Redis.', 'step Add a client']);
});
