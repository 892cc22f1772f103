import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { appendRequests } from '../../src/log/request-lines.ts';
import { amountText, durationText, money } from '../../src/report/figures.ts';
import { DAY_MS, isoTime } from '../../src/system/time.ts';
import { sessions } from '../support/requests.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { syntheticHistory } from '../support/synthetic.ts';
import { createWorld, lacks, locate } from '../support/world.ts';

const UNTIL = '2026-05-20T00:00:00Z';
const MARKUP = `"'></title></svg></style></script><!--<script><img src=x class=injected><b class=injected>&amp;#a=%`;

describe.skipIf(lacks('chromium'))('the HTML page in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: locate('chromium') });
  });
  afterAll(() => browser.close());

  /** The test fails if the page loads anything, or has an error. */
  async function open(path, options = {}) {
    const page = await browser.newPage({ offline: true, ...options });
    const url = pathToFileURL(path).href;
    const traffic = [];
    page.on('request', (request) => traffic.push(request.url()));
    page.on('console', (message) => traffic.push(message.text()));
    page.on('pageerror', (error) => traffic.push(error.stack));
    onTestFinished(async () => {
      await page.close();
      expect(new Set(traffic)).toEqual(new Set([url]));
    });
    await page.goto(url);
    return page;
  }
  const rowsOf = (page, table) =>
    page.$$eval(`[data-table=${table}] tbody tr`, (rows) =>
      rows.map((row) => [...row.cells].map((cell) => cell.textContent)),
    );
  const tile = (page, label) => page.locator(`dt:text-is("${label}") + dd`).first().textContent();
  const press = (page, table, name) =>
    page.locator(`[data-table=${table}]`).getByRole('button', { name }).first().click();
  const pageOf = async (world, args) => put(`${world.root}/page.html`, await world.ok([...args, '--format=html']));
  const overflow = (page) => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);

  test('shows the same report with scripts and without, in light and dark, and fits a phone', async () => {
    const path = await pageOf(createWorld(), ['demo']);
    const [live, still] = [await open(path), await open(path, { javaScriptEnabled: false })];
    expect((await still.locator('h2').allTextContents()).join('|')).toMatch(/^Saved about [^|]+\|What to change/);
    expect(await live.locator('figure').first().textContent()).toContain('without your changes');
    for (const part of ['tbody th, td', 'dd', 'section:has(.bars) h3'])
      expect(await live.locator(part).allTextContents()).toEqual(await still.locator(part).allTextContents());
    expect(await still.locator('button, input').count()).toBe(0);
    expect(await still.locator('.advice .command').count()).toBeGreaterThan(1);
    expect(await still.locator('svg:visible').count()).toBe(await still.locator('figure').count());
    const threads = still.locator('figure', { hasText: 'tandem threads show' });
    expect(await threads.allTextContents()).toEqual(Array(4).fill(expect.stringMatching(/About \d+% of the cost/)));
    expect(await still.locator('.item h3 time').first().textContent()).toMatch(/^\d{4}-/);
    await live.locator('.command code').first().click();
    expect(await live.evaluate(() => getSelection().toString())).toBe('tandem suggest --apply=late-compaction:claude');

    const red = (shown) => shown.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
    expect(await red(live)).toBeGreaterThan(200);
    for (const javaScriptEnabled of [true, false]) {
      const phone = await open(path, { javaScriptEnabled, colorScheme: 'dark', viewport: { width: 360, height: 700 } });
      expect(await red(phone)).toBeLessThan(50);
      expect(await overflow(phone)).toBe(0);
      expect((await phone.locator('svg:visible text').first().boundingBox()).height).toBeGreaterThan(10);
    }
  });

  test('every figure follows a click or a drag, and Back and reloading keep to the address', async () => {
    const world = createWorld();
    const fault = (index) => ({
      cwd: `/work/app-${index % 8}`,
      model: `model-${index % 3}`,
      threadId: `thread-${index % 24}`,
    });
    world.addRows(syntheticHistory({ turns: 260, until: Date.parse(UNTIL), fault }));
    const page = await open(await pageOf(world, ['analyze', '--until', UNTIL]));
    const expectFigures = async (...args) => {
      const { usage, summary } = await world.json(['analyze', ...args]);
      const cost = `~${money(usage.total.costUsd)}`;
      expect([await tile(page, 'Cost'), await page.textContent('output')]).toEqual([cost, cost]);
      expect(await tile(page, 'Delegations')).toBe(String(summary.total));
      expect(await tile(page, 'p95 time')).toBe(durationText(summary.p95Ms));
      expect((await rowsOf(page, 'model')).map(([name, , usd]) => [name, usd])).toEqual(
        usage.models.map(({ model, costUsd }) => [model, `~${money(costUsd)}`]),
      );
    };
    await expectFigures('--until', UNTIL);
    const everything = await page.innerText('main');
    const drawings = () => page.$$eval('svg', (all) => all.map((svg) => svg.innerHTML));
    const drawn = await drawings();

    expect(await rowsOf(page, 'project')).toHaveLength(6);
    await press(page, 'project', 'Show all 8');
    await press(page, 'project', 'Project');
    expect((await rowsOf(page, 'project')).map(([name]) => name)).toEqual(
      [0, 1, 2, 3, 4, 5, 6, 7].map((n) => `app-${n}`),
    );
    await page.getByRole('button', { name: 'app-3', exact: true }).first().press('Enter');
    expect(await page.locator(':focus').getAttribute('aria-pressed')).toBe('true');
    await expectFigures('--until', UNTIL, '--project=/work/app-3');
    expect((await rowsOf(page, 'threads')).map(([name]) => name)).toEqual(Array(3).fill('app-3'));
    expect((await drawings()).filter((svg) => drawn.includes(svg))).toEqual([]);

    const slot = (day) => page.locator('.slots rect', { hasText: day }).first();
    await slot('2026-05-14').hover();
    await page.mouse.down();
    await slot('2026-05-11').hover();
    await page.mouse.up();
    expect(page.url()).toContain('from=2026-05-11&to=2026-05-14');
    await page.reload();
    await expectFigures('--until=2026-05-14T23:59:59Z', '--days=4', '--project=/work/app-3');
    await page.getByLabel('from').fill('2026-05-13');
    expect((await rowsOf(page, 'day')).map(([day]) => day)).toEqual(['2026-05-14', '2026-05-13']);

    for (let step = 0; step < 5; step++) await page.goBack();
    expect(await page.innerText('main')).toBe(everything);
    await page.goto(`${page.url()}#from=soon&to=9999-99-99&sort.project=no&thread=no&model=gone`);
    await expect.poll(() => tile(page, 'Cost')).toBe('$0.00');
    await page.getByText('Show everything').click();
    await expectFigures('--until', UNTIL);
  });

  test("the slider's command sets its value, and a thread opens by keyboard", async () => {
    const world = createWorld();
    const config = put(world.codexPath('config.toml'), '');
    const requests = sessions({ from: Date.now() - 5 * DAY_MS, requests: 250 });
    appendRequests(
      requests.map((request) => ({ ...request, source: { ...request.source, branch: `fix/${request.threadId}` } })),
    );
    const page = await open(await pageOf(world, ['analyze']));

    const card = page.locator('.advice', { has: page.getByRole('slider') });
    const advised = await card.innerText();
    await card.getByRole('slider').press('Home');
    expect(await card.innerText()).not.toBe(advised);
    const [, value] = (await card.locator('.trade').textContent()).match(
      /^Set to ([\d,]+), it saves \d+%.* adds \d+ comp/,
    );
    const [, ...args] = (await card.locator('.command').textContent()).split(' ');
    await world.ok(args);
    expect(readFileSync(config, 'utf8')).toContain(`model_auto_compact_token_limit = ${value.replace(',', '')}`);

    const { threadId } = requests[0];
    await press(page, 'branch', `fix/${threadId}`);
    expect(await rowsOf(page, 'threads')).toHaveLength(1);
    await page.locator('[data-table=threads] tbody button').press('Enter');
    expect(await page.textContent('dialog')).toMatch(
      new RegExp(`fix/${threadId} \\d{4}-.*cost so far.*show ${threadId}`),
    );
    await page.keyboard.press('Escape');
    await expect.poll(() => page.url()).not.toContain('thread=');
    expect(await page.locator(':focus').textContent()).toContain(threadId);
    await page.goBack();
    expect(await page.isVisible('dialog svg')).toBe(true);
  });

  test("choosing a person leaves that person's cost, causes and advice, with the row where it was", async () => {
    const folder = `${createWorld().root}/team/`;
    const costs = {};
    for (const [name, count] of Object.entries({ ana: 6, ben: 5 })) {
      const world = createWorld();
      const requests = sessions({ from: Date.now() - 5 * DAY_MS, requests: 250, count, seed: name });
      appendRequests(requests);
      const turns = new Map(requests.map((request) => [request.turnId, request]));
      const row = ({ time, agent, threadId, turnId }) => ({ ts: isoTime(time), agent, threadId, turnId });
      world.addRows([...turns.values()].map((last) => ({ ...row(last), observer: 'history', origin: 'direct' })));
      await world.ok(['export', `--as=${name}`, '--output', folder]);
      costs[name] = await world.json(['usage', '--by=tool']);
    }
    const page = await open(await pageOf(createWorld(), ['analyze', '--from', folder]));
    const whose = async () => new Set((await page.locator('.advice > h3').allTextContents()).join().match(/For \w+/g));
    expect(await whose()).toEqual(new Set(['For ana', 'For ben']));

    const row = page.locator('[data-table=person] tr', { hasText: 'ben' });
    await row.evaluate((element) => element.scrollIntoView({ block: 'end' }));
    const { y } = await row.boundingBox();
    await row.click();
    expect(Math.abs((await row.boundingBox()).y - y)).toBeLessThan(2);
    expect(await whose()).toEqual(new Set(['For ben']));
    expect(await tile(page, 'Cost')).toContain(money(costs.ben.total.costUsd));
    expect((await rowsOf(page, 'tool')).slice(0, 3).map(([name, usd]) => [name, usd])).toEqual(
      costs.ben.rows.slice(0, 3).map((row) => [row.tool, amountText(row)]),
    );
  });

  test('shows titles, notes, paths and names as text', async () => {
    const world = createWorld();
    const quota = [{ windowMinutes: 300, usedPercent: 5, limit: MARKUP }];
    const named = { skill: MARKUP, model: MARKUP, cwd: MARKUP.replaceAll('/', ''), errorKind: MARKUP, quota };
    const fault = (index) => ({ ...named, threadId: 'a', outcome: index % 2 ? 'tool-error' : 'ok' });
    world.addRows(syntheticHistory({ turns: 20, until: Date.parse(UNTIL), fault }));
    for (const threadId of 'abcde') {
      world.addThread({
        threadId,
        title: `title ${MARKUP}`,
        tags: [MARKUP],
        summaries: [{ text: `note ${MARKUP}${'x'.repeat(500)}` }],
      });
    }
    await world.ok(['analyze', '--until', UNTIL, '--save']);
    const saved = filesUnder(world.tandemPath('reports')).find((file) => file.endsWith('.html'));
    for (const javaScriptEnabled of [false, true]) {
      const page = await open(saved, { javaScriptEnabled, viewport: { width: 360, height: 700 } });
      if (javaScriptEnabled) {
        await press(page, 'model', MARKUP);
        await press(page, 'threads', 'title');
        await page.reload();
        expect(await page.textContent('nav b')).toBe(MARKUP);
        expect(await page.textContent('dialog')).toContain(`title ${MARKUP} note ${MARKUP}`);
      }
      expect(await page.locator('.injected, img, main script').count()).toBe(0);
      expect(await page.locator('script').count()).toBe(2);
      expect(await page.textContent('[data-table=threads]')).toContain(`title ${MARKUP}`);
      expect(await page.textContent('svg[aria-label=Tokens] .slots')).toContain(MARKUP);
      expect(await overflow(page)).toBe(0);
    }
  });

  test('an empty log, and one turn in a century, give a sound page', async () => {
    const world = createWorld();
    expect(await (await open(await pageOf(world, ['analyze']))).textContent('main')).toContain('No delegations');
    const quota = [{ windowMinutes: 300, usedPercent: 0 }];
    world.addRows([{ ts: '2001-01-01T00:00:00Z', observer: 'runner', elapsedMs: 0, inputTokens: 1, quota }]);
    const page = await open(await pageOf(world, ['analyze', '--days=36500']));
    expect(await page.locator('figure').count()).toBe(5);
    expect(await page.innerHTML('main')).not.toMatch(/NaN|undefined|Infinity/);
  });
});

test('--open hands the page to the browser, and says where it is if there is none', async () => {
  const world = createWorld();
  const [path, asked] = [world.tandemPath('reports', 'latest.html'), `${world.root}/asked`];
  const BROWSER = put(`${world.root}/browser`, `#!/bin/sh\nprintf %s "$1" > '${asked}'\n`, { mode: 0o755 });
  expect(await world.ok(['analyze', '--open'], { env: { BROWSER } })).toBe(`The page is at ${path}`);
  await expect.poll(() => readFileSync(asked, 'utf8')).toBe(path);
  expect(readFileSync(path, 'utf8')).toMatch(/^<!doctype html>/);
  const without = await world.tandem(['analyze', '--open'], { env: { BROWSER: `${BROWSER}-gone` } });
  expect(without).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('Open the page yourself') });
});
