// Several people's exports: whose a row is, each person's advice, and what all of them can share.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { breakDown } from '../../src/analyze/breakdown.ts';
import { exportFiles } from '../../src/analyze/tables/export-files.ts';
import { readConfig } from '../../src/config/store.ts';
import { buildReport } from '../../src/improve/report.ts';
import { REPORT_FORMATS } from '../../src/report/render.ts';
import { iso, Session, T0 } from '../support/history.ts';
import { put, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const until = T0 + 86_400_000;

/** Exports a session that grows from `start` to `peak` tokens, and returns the machine. */
async function member(name, folder, { start = 20_000, peak, settings = {} }) {
  const world = createWorld();
  put(world.claudePath('settings.json'), settings);
  const session = new Session().prompt();
  for (let size = start; size <= peak; size += 2000) {
    const usage = { cache_read_input_tokens: size === start ? 0 : size - 2000 };
    session.respond(size === start ? start : 2000, 100, { model: 'claude-opus-4-6', usage });
  }
  for (const record of session.records) record.gitBranch = 'private-branch';
  session.save(world);
  await world.ok(['export', `--as=${name}`, '-o', folder]);
  return world;
}

const compaction = ({ candidates }) => candidates.filter(({ rule }) => rule === 'late-compaction');

test('each person is advised as if alone, and only a value that harms nobody is shared', async () => {
  const { root } = createWorld();
  const folders = Object.fromEntries(['team', 'tight', 'own'].map((name) => [name, join(root, name)]));
  const reportOn = (...names) => buildReport({ until, exports: names.map((name) => folders[name]) });
  await member('ana', folders.team, { peak: 360_000 });
  const [alone] = compaction(await buildReport({ until }));
  await member('bo', folders.team, { peak: 60_000 });
  await member('cy', folders.tight, { start: 150_000, peak: 160_000 });
  await member('di', folders.own, { peak: 60_000, settings: { autoCompactWindow: 150_000 } });

  const report = await reportOn('team');
  expect(compaction(report)).toMatchObject([{ person: 'ana', saving: alone.saving, changes: alone.changes }]);
  expect(report.usage.people.map(({ person }) => person)).toEqual(['ana', 'bo']);
  const [{ file, snippet, savings }] = report.sharedSettings;
  expect([file, JSON.parse(snippet)]).toEqual(['.claude/settings.json', { autoCompactWindow: alone.changes[0].to }]);
  expect(savings).toEqual([
    { person: 'ana', share: alone.saving.share },
    { person: 'bo', share: 0 },
  ]);
  expect(REPORT_FORMATS.text.render(report)).toMatch(
    /"autoCompactWindow": \d+ }\n\nFor ana\n─+\n1\. Have Claude Code compact.*For bo\n─+\nNothing to change/s,
  );
  // One would have no room to work, and the other's own limit would be raised.
  for (const other of ['tight', 'own']) expect((await reportOn('team', other)).sharedSettings).toEqual([]);
});

test('one export fills a folder with all that --from needs, and with nothing private', async () => {
  const { root } = createWorld();
  const name = "../Zoë O'Neil";
  const settings = { model: 'arn:aws:bedrock:private', env: { TOKEN: 'private' }, bashOutputMaxChars: 9000 };
  const world = await member(name, join(root, 'new'), { peak: 22_000, settings });
  const from = ['--from', join(root, 'new')];
  expect(readdirSync(from[1])).toEqual(['Zoë-O-Neil.requests.parquet', 'Zoë-O-Neil.turns.parquet']);
  expect(await world.json(['query', ...from, 'select person, branch, count(*) n from requests group by all'])).toEqual([
    { person: name, branch: null, n: 2 },
  ]);
  expect((await world.tandem(['export', `--as=${name}`, '-o', from[1]])).stderr).toContain(
    'already exists.\nAdd --force',
  );
  expect((await world.tandem(['export', '-o', from[1]])).stderr).toContain('Add --as=NAME');

  await world.ok(['export', '--as=me', '-o', '.', '--format=csv']);
  const csv = readFileSync(join(world.project, 'me.requests.csv'), 'utf8');
  expect(csv).toContain('{""bashOutputMaxChars"":9000}');
  expect(csv).not.toContain('private');
});

test("a row counts once, under its name or else its file's", async () => {
  const { project } = createWorld();
  const turn = { ts: iso(T0), agent: 'codex', origin: 'direct', outcome: 'ok', model: 'm', cachedInputTokens: 0 };
  const file = (name, fields) =>
    put(join(project, name), JSON.stringify({ ...turn, inputTokens: 9, outputTokens: 1, ...fields }));
  file('a.jsonl', { turnId: 'one' });
  file('b.jsonl', { turnId: 'one', person: 'ana' });
  file('laptop/b.jsonl', { turnId: 'two', person: 'ana' });
  file('bo.jsonl', {});
  put(join(project, '._bo.jsonl'), 'litter');
  const released = ['requests.csv', 'export.csv'].map((name) => repoPath('fixtures', 'released-0.2.0', name));
  const { rows } = await breakDown(['person'], { exports: [project, ...released] }, readConfig().settings);
  expect(rows).toMatchObject([
    { person: 'export', requests: 63 },
    { person: 'ana', tokens: 20 },
    { person: 'bo', tokens: 10 },
  ]);
});

test.each([
  [
    ['ana-turns.csv', 'ana-requests.csv', 'bo.v2.csv'],
    ['ana', 'ana', 'bo.v2'],
  ],
  [
    ['ana/turns.csv', 'ana/requests.csv', 'bo/turns.csv'],
    ['ana', 'ana', 'bo'],
  ],
  [
    ['ana/use.csv', 'bo/use.csv'],
    ['ana/use', 'bo/use'],
  ],
])('the files %j count under %j', (names, owners) => {
  const { project } = createWorld();
  expect(exportFiles(names.map((name) => put(join(project, name), ''))).map(({ owner }) => owner)).toEqual(owners);
});
