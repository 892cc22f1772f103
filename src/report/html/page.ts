import type { Report } from '../../improve/report.ts';
import { count } from '../../system/text.ts';
import { type Headline, headlines } from '../figures.ts';
import { daysSection, failuresSection, modelsSection, projectsSection, skillsSection } from '../sections/breakdowns.ts';
import { changesSection, undoSection } from '../sections/changes.ts';
import { experimentsSection } from '../sections/experiments.ts';
import { gapsSection } from '../sections/gaps.ts';
import { payoffSection } from '../sections/payoff.ts';
import { savedLine } from '../sections/saved.ts';
import { delegationsSection, delegationsText, lateStartNote, reportTitle, scopeText } from '../sections/summary.ts';
import { unpricedNote, usageLines, usageTables } from '../sections/usage.ts';
import { adviceHtml } from './advice.ts';
import { section } from './blocks.ts';
import { chartHtml } from './chart.ts';
import { outcomesChart, tokensChart, usageChart } from './daily-charts.ts';
import { durationsChart } from './durations-chart.ts';
import { type Content, html, Markup } from './markup.ts';
import { quotaChart } from './quota-chart.ts';
import { savedChart } from './replay-chart.ts';
import { STYLE } from './style.ts';
import { costliestThreadsHtml, threadsHtml } from './threads.ts';

/** The page has no script and loads nothing, and the browser holds it to that. */
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";
const DELEGATION_CHARTS = [tokensChart, outcomesChart, durationsChart];
const TABLES = [payoffSection, failuresSection, skillsSection, modelsSection, projectsSection, daysSection];

function tile({ label, now, before, change }: Headline): Markup {
  const trend =
    before &&
    html`<dd class="quiet">${change === 'same' ? 'as before' : html`${change && html`<b>${change}</b> `}from ${before}`}</dd>`;
  return html`<div class="card"><dt>${label}</dt><dd>${now ?? 'unknown'}</dd>${trend}</div>`;
}

function savedHtml({ saved }: Report): Content {
  if (!saved) return false;
  const charts = saved.agents.flatMap((own) => savedChart(own) ?? []);
  return html`<section><h2>${savedLine({ saved, changes: [] })}</h2><div class="charts">${charts.map(chartHtml)}</div></section>\n`;
}

function usageHtml(report: Report): Content {
  const { usage, detail } = report;
  const charts = [usage.total.tokens > 0 && usageChart(report), detail && quotaChart(report, detail)];
  const drawn = charts.flatMap((chart) => (chart ? chartHtml(chart) : []));
  if (drawn.length === 0) return false;
  const hasUse = usage.total.tokens > 0;
  const [, ...lines] = usageLines(report);
  return html`<section><h2>Where it goes</h2>${hasUse && lines.map((line) => html`<p>${line}</p>`)}
<div class="charts">${drawn}</div>${hasUse && section(usageTables(report), 'charts')}${section(unpricedNote(report), 'note')}</section>\n`;
}

function delegationsHtml(report: Report): Content {
  const { summary, previous, detail, window } = report;
  if (summary.total === 0 && !previous) return section(delegationsSection(report));
  const charts = detail ? DELEGATION_CHARTS.flatMap((chartOf) => chartOf(report, detail) ?? []) : [];
  const against = previous && html`<span class="quiet">against the ${count(window.days, 'day')} before</span>`;
  return html`<section><h2>Delegations ${against}</h2><p>${delegationsText(report)}</p>
<dl class="tiles">${headlines(summary, previous).map(tile)}</dl>${section(lateStartNote(report), 'note')}
<div class="charts">${charts.map(chartHtml)}</div></section>\n`;
}

/** `notice` stands above everything, to say what kind of data this is. */
export function asHtml(report: Report, notice?: string): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<link rel="icon" href="data:,">
<title>Tandem: ${reportTitle(report)}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body><main>
${notice && html`<p class="notice">${notice}</p>`}
<header><h1>Tandem <span>${reportTitle(report)}</span></h1><p>${scopeText(report)} ${report.usage.total.tokens > 0 && usageLines(report)[0]}</p></header>
${section(undoSection(report), 'harm')}${savedHtml(report)}${adviceHtml(report)}${section(changesSection(report))}${section(experimentsSection(report))}${usageHtml(report)}${costliestThreadsHtml(report)}${delegationsHtml(report)}
${TABLES.map((tableOf) => section(tableOf(report)))}${threadsHtml(report)}${section(gapsSection(report))}
<footer class="quiet">A cost is what the tokens would cost at API prices, a tilde marks one with estimates in it, and a plus one that lacks some turns. In and Out are tokens, p50 and p95 are durations, and Reply is the median in characters. A dash is unknown.</footer>
</main></body>
</html>`.source;
}
