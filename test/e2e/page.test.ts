import { pathToFileURL } from 'node:url';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { filesUnder, put } from '../support/scratch.ts';
import { syntheticHistory } from '../support/synthetic.ts';
import { createWorld, lacks, locate } from '../support/world.ts';

const UNTIL = '2026-05-20T00:00:00Z';
const MARKUP = `"'></title></svg></style><img src=x class=injected><b class=injected>&amp;`;

describe.skipIf(lacks('chromium'))('the HTML page in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: locate('chromium') });
  });
  afterAll(() => browser.close());

  async function open(path, options = {}) {
    const page = await browser.newPage({ offline: true, ...options });
    onTestFinished(() => page.close());
    const traffic = [];
    page.on('request', (request) => traffic.push(request.url()));
    page.on('console', (message) => traffic.push(message.text()));
    await page.goto(pathToFileURL(path).href);
    expect(traffic).toEqual([page.url()]);
    return page;
  }
  const pageOf = async (world, args) => put(`${world.root}/page.html`, await world.ok([...args, '--format=html']));
  const overflow = (page) => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);

  test('has the advice first and then the charts, in light and dark, and fits a phone', async () => {
    const path = await pageOf(createWorld(), ['demo']);
    const page = await open(path);
    expect((await page.locator('h2').allTextContents())[0]).toBe('What to change');
    const threads = page.locator('figure', { hasText: 'tandem threads show' });
    expect(await threads.allTextContents()).toEqual(Array(4).fill(expect.stringMatching(/About \d+% of the cost/)));
    expect(await page.locator('.advice').first().textContent()).toMatch(/Threads with the most.*Replay.*with the fix/s);
    const others = page.locator('.charts figure', { hasNotText: 'tandem threads show' });
    expect(await others.locator('h3').allTextContents()).toEqual([
      'API-equivalent cost',
      'Quota used',
      'Tokens',
      'Outcomes',
      'Durations',
    ]);
    await page.locator('.command code').first().click();
    expect(await page.evaluate(() => getSelection().toString())).toBe('tandem suggest --apply=late-compaction:claude');

    const bars = await page.locator('svg[aria-label=Tokens]:visible rect').evaluateAll((rects) =>
      rects.map((rect) => ({
        fill: getComputedStyle(rect).fill,
        height: rect.getBBox().height,
        label: rect.textContent,
      })),
    );
    const tokensOf = ({ label }) => Number(label.match(/([\d,]+) tokens/)[1].replaceAll(',', ''));
    const skills = new Set(bars.map(({ fill, label }) => `${label.match(/, (.*):/)[1]} ${fill}`));
    expect([skills.size, new Set(bars.map(({ fill }) => fill)).size]).toEqual([5, 5]);
    for (const bar of bars) expect(bar.height / tokensOf(bar) / (bars[0].height / tokensOf(bars[0]))).toBeCloseTo(1);

    const phone = await open(path, { colorScheme: 'dark', viewport: { width: 360, height: 700 } });
    const red = (shown) => shown.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
    expect([(await red(page)) > 200, (await red(phone)) < 50]).toEqual([true, true]);
    expect(await overflow(phone)).toBe(0);
    expect((await phone.locator('svg:visible text').first().boundingBox()).height).toBeGreaterThan(10);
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
    const page = await open(saved, { viewport: { width: 360, height: 700 } });
    expect(await page.locator('.injected, img, script').count()).toBe(0);
    expect(await page.locator('.threads').textContent()).toContain(`title ${MARKUP} a\nnote ${MARKUP}`);
    expect(await page.locator('svg[aria-label=Tokens] rect').first().textContent()).toContain(MARKUP);
    expect(await page.locator('figure').count()).toBe(5);
    expect(await overflow(page)).toBe(0);
  });

  test('an empty log, and one turn in a century, give a sound page', async () => {
    const world = createWorld();
    expect(await (await open(await pageOf(world, ['analyze']))).textContent('main')).toContain('No delegations');
    const quota = [{ windowMinutes: 300, usedPercent: 0 }];
    world.addRows([{ ts: '2001-01-01T00:00:00Z', observer: 'runner', elapsedMs: 0, inputTokens: 1, quota }]);
    const page = await open(await pageOf(world, ['analyze', '--days=36500']));
    expect(await page.locator('figure').count()).toBe(5);
    expect(await page.content()).not.toMatch(/NaN|undefined|Infinity/);
  });
});
