import type { Candidate } from '../../analyze/candidate.ts';
import type { Report } from '../../improve/report.ts';
import {
  COMPARE_FIRST,
  candidateSize,
  candidatesSection,
  changeLines,
  rejectedNote,
  reservations,
  threadsNote,
  totalNotes,
} from '../sections/candidates.ts';
import { commandBox, section } from './blocks.ts';
import { type Content, html, type Markup } from './markup.ts';

function card(candidate: Candidate): Markup {
  const { number, title, severity, evidence, also, changes, step, command } = candidate;
  return html`<article class="card advice ${severity}">
<div><h3><span class="number">${number}</span> ${title} <span class="severity">${severity}</span></h3>
<p>${evidence}</p>${also.map((other) => html`<p>Also ${other.id}: ${other.evidence}</p>`)}
<p>${candidateSize(candidate)}</p>
<p class="quiet">${reservations(candidate).join(' ')} ${threadsNote(candidate)}</p></div>
<div>${candidate.compareCommand && html`<p>${COMPARE_FIRST}</p>${commandBox(candidate.compareCommand)}<p>Then apply it:</p>`}${commandBox(command)}${changeLines(changes).map((line) => html`<p class="edit">${line}</p>`)}
${step && html`<p>Your step: ${step}</p>`}</div></article>\n`;
}

export function adviceHtml(report: Report): Content {
  const { candidates, rejected } = report;
  if (candidates.length === 0) return section(candidatesSection(report));
  const note = rejected.length > 0 && html`<p class="quiet">${rejectedNote(rejected)}</p>`;
  return html`<section><h2>What to change</h2>${candidates.map(card)}${totalNotes(report).map((total) => html`<p>${total}</p>`)}${note}</section>\n`;
}
