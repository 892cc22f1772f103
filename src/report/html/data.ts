// What the page is made from. Everything in it is priced, replayed and worded already, and the browser only adds up.

import type { Candidate } from '../../analyze/candidate.ts';
import { KINDS } from '../../analyze/cost/kinds.ts';
import type { DelegationCell, DividedCell, Facet, ListedThread, QuotaSeries, UseCell } from '../../analyze/detail.ts';
import type { CoursePoint } from '../../analyze/threads/spending.ts';
import type { Report } from '../../improve/report.ts';
import type { SavedInAll } from '../../improve/savings/verdict.ts';
import { truncate } from '../../system/text.ts';
import { DAY_MS, localDay, MINUTE_MS, utcDay } from '../../system/time.ts';
import { AGENT_LABELS } from '../../system/vocabulary.ts';
import { type Block, paragraph } from '../blocks.ts';
import { localMinute, projectLabel, shareText } from '../figures.ts';
import {
  COMPARE_FIRST,
  candidateSize,
  candidatesSection,
  changeLines,
  hasFix,
  reservations,
  shareOfThreads,
} from '../sections/candidates.ts';
import { changesSection, undoSection } from '../sections/changes.ts';
import { experimentsSection } from '../sections/experiments.ts';
import { gapsSection } from '../sections/gaps.ts';
import { payoffSection } from '../sections/payoff.ts';
import { savedAmount, savedLine } from '../sections/saved.ts';
import { delegationsMatter, delegationsText, lateStartNote, reportTitle, scopeText } from '../sections/summary.ts';
import { sharedItem, teamNotes } from '../sections/team.ts';
import { KIND_LABELS, unpricedNote } from '../sections/usage.ts';
import { spendingSentence } from '../spending.ts';
import { type Packed, pack } from './packed.ts';

const MAX_CHARS = 200;
const FULLY_DRAWN_DAYS = 62;

/** A piece of advice with one value of its setting. */
export interface Choice extends Pick<Candidate, 'title' | 'saving'> {
  /** The few words that stand beside the title. */
  gist: string;
  value?: number;
  adds?: { count: number; noun: string };
  isAdvised: boolean;
  evidence: string[];
  size: string;
  reservations: string;
  /** Each with its part of the saving. */
  threads: { threadId: string; share: number }[];
  edits: string[];
  command?: string;
}

export interface PageAdvice extends Pick<Candidate, 'id' | 'person' | 'number' | 'severity' | 'step' | 'replay'> {
  compare?: { why: string; command: string };
  /** From the mildest on. */
  choices: Choice[];
}

export interface PageThread extends Omit<ListedThread, 'spending' | 'firstAt'> {
  /** In the time zone of the report, like the days. */
  began: string;
  sentence: string | null;
  course: Packed<CoursePoint>;
}

export interface SavedCurve extends Pick<SavedInAll['agents'][number], 'agent' | 'curve'> {
  title: string;
  note: string;
}

/** Both are included. */
export type Days = [first: string, last: string];

const SECTIONS = {
  undo: undoSection,
  shared: ({ sharedSettings = [] }) => sharedSettings.map(sharedItem),
  adviceNotes: (report) =>
    report.sharedSettings ? teamNotes(report) : candidatesSection(report).filter(({ kind }) => kind === 'paragraph'),
  changes: changesSection,
  experiments: experimentsSection,
  unpriced: unpricedNote,
  delegations: (report) => [paragraph(delegationsText(report)), ...lateStartNote(report)],
  payoff: payoffSection,
  gaps: gapsSection,
} satisfies Record<string, (report: Report) => Block[]>;

export interface PageData extends Pick<Report, 'window' | 'previous'> {
  /** Stands above everything, to say what kind of data this is. */
  notice?: string;
  title: string;
  scope: string;
  /** What the charts span. */
  days: Days;
  /** What to add to a time on the report's clock to get UTC. */
  zoneMs: number;
  /** What to call an agent or a project. */
  labels: Partial<Record<Facet, [value: string, label: string][]>>;
  kinds: string[];
  saved: { line?: string; agents: SavedCurve[] };
  advice: PageAdvice[];
  uses: Packed<UseCell>;
  tools: { names: string[]; cells: Packed<DividedCell> };
  threads: Packed<PageThread>;
  delegations: Packed<DelegationCell>;
  delegationsMatter: boolean;
  quota: QuotaSeries[];
  sections: Record<keyof typeof SECTIONS, Block[]>;
}

function gistOf({ saving, stepSaving, severity }: Candidate): string {
  const [verb, { share, agent }] = !saving.share && stepSaving ? ['might save', stepSaving] : ['saves', saving];
  if (!share) return severity === 'medium' ? '' : severity;
  return `${verb} ${shareText(share)} of ${AGENT_LABELS[agent]}'s cost`;
}

function choiceOf(advised: Candidate, variant?: NonNullable<Candidate['values']>[number]): Choice {
  const candidate = { ...advised, ...variant };
  const { title, saving, evidence, also, changes, command, threads = [] } = candidate;
  const isAdvised = title === advised.title;
  const whole = shareOfThreads(candidate);
  return {
    title,
    saving,
    value: variant?.value,
    adds: variant?.adds,
    isAdvised,
    gist: gistOf(candidate),
    evidence: [evidence, ...also.map((other) => `Also ${other.id}: ${other.evidence}`)],
    size: candidateSize(candidate),
    reservations: reservations(candidate).join(' '),
    threads: whole ? threads.map(({ threadId, share }) => ({ threadId, share: Math.min(1, share / whole) })) : [],
    edits: changeLines(changes),
    command: hasFix(candidate) && command ? `${command}${isAdvised ? '' : ` --value=${variant?.value}`}` : undefined,
  };
}

function adviceOf(candidate: Candidate): PageAdvice {
  const { id, person, number, severity, step, replay, compareCommand, values = [] } = candidate;
  const hasChoice = values.length > 1 && values.some(({ title }) => title === candidate.title);
  return {
    id: person ? `${id}@${person}` : id,
    person,
    number,
    severity,
    step,
    replay: hasChoice ? undefined : replay,
    compare: compareCommand ? { why: COMPARE_FIRST, command: compareCommand } : undefined,
    choices: hasChoice ? values.map((variant) => choiceOf(candidate, variant)) : [choiceOf(candidate)],
  };
}

function threadOf({ threadId, firstAt, title, status, note, spending }: ListedThread): PageThread {
  const course = (spending?.course ?? []).map((point) => ({ ...point, spent: Number(point.spent.toPrecision(4)) }));
  return {
    threadId,
    began: localMinute(firstAt),
    title: title && truncate(title, MAX_CHARS),
    status,
    note: note && truncate(note, MAX_CHARS),
    sentence: spending && spendingSentence(spending),
    course: pack(course),
  };
}

/** A long window is cut down to its use. One that ends just before midnight holds next to nothing of its first day. */
function daysOf({ window }: Report, used: { day: string }[]): Days {
  const last = localDay(window.until);
  const ends = window.days <= FULLY_DRAWN_DAYS ? [utcDay(Date.parse(last) - (window.days - 1) * DAY_MS), last] : [];
  const days = [...new Set([...ends, ...used.map(({ day }) => day)])].sort();
  return [days[0] ?? last, days.at(-1) ?? last];
}

export function pageData(report: Report, notice?: string): PageData {
  const { window, previous, candidates, saved, detail } = report;
  const { uses = [], delegations = [], threads = [], quota = [] } = detail ?? {};
  const cells = [...uses, ...delegations];
  const paths = [...new Set(cells.flatMap(({ project }) => project ?? []))];
  const sections = Object.entries(SECTIONS).map(([name, sectionOf]) => [name, sectionOf(report)]);
  return {
    notice,
    title: reportTitle(report),
    scope: scopeText(report),
    window,
    previous,
    days: daysOf(report, cells),
    zoneMs: new Date(window.until).getTimezoneOffset() * MINUTE_MS,
    labels: { agent: Object.entries(AGENT_LABELS), project: paths.map((path) => [path, projectLabel(path, paths)]) },
    kinds: KINDS.map((kind) => KIND_LABELS[kind]),
    saved: {
      line: savedLine({ saved, changes: [] }),
      agents: (saved?.agents ?? []).map(({ agent, curve, ...own }) => ({
        agent,
        curve,
        title: `${AGENT_LABELS[agent]}'s cost`,
        note: savedAmount(own),
      })),
    },
    advice: candidates.map(adviceOf),
    uses: pack(uses),
    tools: { names: detail?.tools.names ?? [], cells: pack(detail?.tools.cells ?? []) },
    threads: pack(threads.map(threadOf)),
    delegations: pack(delegations),
    delegationsMatter: delegationsMatter(report),
    quota,
    sections: Object.fromEntries(sections),
  };
}
