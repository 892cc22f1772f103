import type { Candidate } from '../../analyze/candidate.ts';
import type { Report } from '../../improve/report.ts';
import { percent } from '../../system/text.ts';
import {
  COMPARE_FIRST,
  candidateSize,
  candidatesSection,
  changeLines,
  hasFix,
  rejectedNote,
  reservations,
  shareOfThreads,
  totalNotes,
} from '../sections/candidates.ts';
import { commandBox, section } from './blocks.ts';
import { chartHtml } from './chart.ts';
import { type Content, html, type Markup } from './markup.ts';
import { replayChart } from './replay-chart.ts';

function threadsBehind(candidate: Candidate): Content {
  const [{ threads = [] }, whole] = [candidate, shareOfThreads(candidate)];
  if (threads.length === 0 || !whole) return false;
  const items = threads.map(
    ({ threadId, share }) => html`<li><code>${threadId}</code> ${percent(Math.min(1, share / whole))}</li>`,
  );
  return html`<ul class="quiet behind"><li>Threads with the most of this saving:</li>${items}</ul>`;
}

function card(candidate: Candidate): Markup {
  const { number, title, severity, evidence, also, changes, step, command } = candidate;
  const replay = replayChart(candidate);
  return html`<article class="card advice ${severity}">
<div><h3><span class="number">${number}</span> ${title} <span class="severity">${severity}</span></h3>
<p>${evidence}</p>${also.map((other) => html`<p>Also ${other.id}: ${other.evidence}</p>`)}
<p>${candidateSize(candidate)}</p>
<p class="quiet">${reservations(candidate).join(' ')}</p>${threadsBehind(candidate)}</div>
<div>${replay && chartHtml(replay)}${candidate.compareCommand && html`<p>${COMPARE_FIRST}</p>${commandBox(candidate.compareCommand)}<p>Then apply it:</p>`}${hasFix(candidate) && commandBox(command)}${changeLines(changes).map((line) => html`<p class="edit">${line}</p>`)}
${step && html`<p>Your step: ${step}</p>`}</div></article>\n`;
}

export function adviceHtml(report: Report): Content {
  const { candidates, rejected } = report;
  if (candidates.length === 0) return section(candidatesSection(report));
  const note = rejected.length > 0 && html`<p class="quiet">${rejectedNote(rejected)}</p>`;
  return html`<section><h2>What to change</h2>${candidates.map(card)}${totalNotes(report).map((total) => html`<p>${total}</p>`)}${note}</section>\n`;
}
