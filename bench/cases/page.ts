import { statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { chromium, type Page } from 'playwright-core';
import { median } from 'simple-statistics';
import type { Row } from '../../src/log/row.ts';
import { type createScratch, put } from '../../test/support/scratch.ts';
import type { Figure } from '../measure.ts';
import { writeYear } from './requests.ts';

/** Of 60 requests each. */
const THREADS = 1667;
const CLICKS = 12;
const SKILLS = ['codex-review', 'codex-fix', 'explain-code', 'audit-deps'];

/** A third of the turns are delegations, so that the page has all its sections. */
function delegated(row: Row): Row {
  const noise = Date.parse(row.ts) % 9973;
  if (row.agent !== 'codex') return row;
  return { ...row, origin: 'tandem', skill: SKILLS[noise % 4], elapsedMs: 20 * noise, responseChars: noise };
}

/** The CPU time of the page's thread, from the click to the end of the frame that shows its result. */
async function clickMs(page: Page, selector: string): Promise<number> {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const busyMs = async (): Promise<number> => {
    const { metrics } = await devtools.send('Performance.getMetrics');
    return 1000 * (metrics.find(({ name }) => name === 'TaskDuration')?.value ?? Number.NaN);
  };
  const times: number[] = [];
  for (let click = 0; click < CLICKS; click++) {
    const start = await busyMs();
    await page.$eval(selector, async (element: HTMLElement) => {
      element.click();
      await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    });
    times.push((await busyMs()) - start);
  }
  // Every second click goes back to all the data, which takes longer.
  return Math.max(...[0, 1].map((turn) => median(times.filter((_, click) => click % 2 === turn))));
}

export default async function benchPage(scratch: ReturnType<typeof createScratch>): Promise<Figure[]> {
  process.env.TANDEM_HOME = scratch.tandemPath();
  writeYear(THREADS, delegated);
  const path = put(`${scratch.root}/page.html`, await scratch.ok(['analyze', '--days=365', '--format=html']));
  const work = 'the HTML page of 100,000 requests over a year';
  const figures: Figure[] = [{ work, against: 'its size', value: statSync(path).size / 1e6, target: 3, unit: ' MB' }];
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
  try {
    const page = await browser.newPage({ offline: true });
    await page.goto(pathToFileURL(path).href);
    for (const table of ['project', 'agent']) {
      const value = await clickMs(page, `[data-table=${table}] tbody button`);
      figures.push({ work: `a click on its costliest ${table}`, against: '', value, target: 100, unit: ' ms CPU' });
    }
  } finally {
    await browser.close();
  }
  return figures;
}
