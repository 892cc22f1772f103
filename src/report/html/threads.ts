import type { ThreadUse } from '../../analyze/detail.ts';
import type { Report } from '../../improve/report.ts';
import { count, percent, roughly, truncate } from '../../system/text.ts';
import { localDay } from '../../system/time.ts';
import { AGENT_LABELS } from '../../system/vocabulary.ts';
import { ifKnown, projectLabel } from '../figures.ts';
import { spendingSentence } from '../spending.ts';
import { commandBox } from './blocks.ts';
import { chartHtml } from './chart.ts';
import { courseChart } from './course-chart.ts';
import { type Content, html, type Markup } from './markup.ts';

const MAX_CHARS = 200;

function threadHtml(thread: ThreadUse, most: number, paths: (string | null)[]): Markup {
  const { threadId, title, note, skill, project, status, turns, failed, tokens, lastUsedAt } = thread;
  const facts = [
    localDay(lastUsedAt),
    skill,
    project && projectLabel(project, paths),
    `${count(turns, 'turn')}${failed > 0 ? `, ${failed} failed` : ''}`,
    status,
  ];
  return html`<li><div>${title && html`<b>${truncate(title, MAX_CHARS)}</b> `}<code>${threadId}</code>
${note && html`<p>${truncate(note, MAX_CHARS)}</p>`}<p class="quiet">${facts.filter(Boolean).join(' · ')}</p></div>
<div class="amount">${ifKnown(tokens, roughly)}<i style="width:${Math.round((100 * (tokens ?? 0)) / most)}%"></i></div></li>\n`;
}

export function threadsHtml({ detail, summary, projects }: Report): Content {
  const threads = detail?.threads ?? [];
  if (threads.length === 0) return false;
  const paths = projects.map(({ project }) => project);
  const rows = threads.map((thread) => threadHtml(thread, threads[0]?.tokens || 1, paths));
  return html`<section><h2>Delegated threads <span class="quiet">${threads.length} of ${count(summary.threads, 'thread')}, the most tokens first</span></h2>
<ol class="card threads">${rows}</ol></section>\n`;
}

export function costliestThreadsHtml({ detail, usage }: Report): Content {
  const paths = usage.projects.map(({ project }) => project);
  const charts = usage.threads.flatMap(({ threadId, agent, project, share, lastUsedAt }) => {
    const spending = detail?.spending.find((one) => one.threadId === threadId);
    if (!spending) return [];
    return chartHtml({
      title: projectLabel(project, paths),
      note: `${AGENT_LABELS[agent]}, ${localDay(lastUsedAt)}, ${percent(share)} of all cost`,
      footer: html`<p>${spendingSentence(spending)}</p>${commandBox(`tandem threads show ${threadId}`)}`,
      ...courseChart(spending),
    });
  });
  if (charts.length === 0) return false;
  return html`<section><h2>Costliest threads <span class="quiet">request by request</span></h2><div class="charts">${charts}</div></section>\n`;
}
