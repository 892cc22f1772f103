import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import type { TotalSaving } from '../../analyze/advise.ts';
import { type Candidate, candidateSchema } from '../../analyze/candidate.ts';
import { rounded, roundedShare } from '../../analyze/saving.ts';
import type { WindowOptions } from '../../analyze/window.ts';
import type { Unstored } from '../../import/summary.ts';
import { UserError } from '../../system/errors.ts';
import { Store } from '../../system/store.ts';
import { count, shellQuote, truncate } from '../../system/text.ts';
import { DAY_MS, isoTime, utcDay } from '../../system/time.ts';
import { AGENTS, timeSchema } from '../../system/vocabulary.ts';
import { tryWriting } from '../../system/write.ts';
import { isOfThisHome } from '../agent-settings/homes.ts';
import { forgetAdvice } from '../kept-report.ts';
import { buildReport, type Report, type ReportOptions } from '../report.ts';
import { chooseConfirmed } from './confirmed.ts';
import { APPLY_HINT, type ChosenCandidate, isUnfinished } from './decide.ts';
import { readLedger, standingDecisions } from './ledger.ts';
import { checkChanges, unmade } from './make-changes.ts';

const LIST_HINT = 'Run "tandem suggest" to see the list.';

type Import = () => Promise<Unstored | undefined>;

export const isNumber = (reference: string): boolean => /^\d+$/.test(reference);

export function chooseByNumber(number: number): ChosenCandidate {
  const shown = lastShown();
  if (!shown) throw new UserError('A number means the list that you last saw, and none has been shown.', LIST_HINT);
  const candidate = shown.candidates.find((listed) => listed.number === number);
  if (candidate) return { candidate, asOf: Date.parse(shown.shownAt), window: shown.window };
  const size = count(shown.candidates.length, 'candidate');
  throw new UserError(`There is no number ${number} in the list that you last saw, which had ${size}.`, LIST_HINT);
}

/** Finds a candidate by its id, or by its rule's name if that rule has only one candidate. */
function withId(candidates: Candidate[], id: string): Candidate | undefined {
  const named = (field: 'id' | 'rule'): Candidate[] =>
    candidates.filter((candidate) => [candidate, ...candidate.also].some((advice) => advice[field] === id));
  const [first, ...others] = named('id').length > 0 ? named('id') : named('rule');
  if (!first || others.length === 0) return first;
  const ids = [first, ...others].map((candidate) => candidate.id).join(', ');
  throw new UserError(`${id} has several candidates: ${ids}.`, 'Give one of these ids.');
}

/** The candidate as the user last saw it. An id that was not in that list, or was applied since, is analysed afresh. */
export async function chooseCandidate(
  reference: string,
  window: WindowOptions,
  importFirst?: Import,
): Promise<ChosenCandidate> {
  if (isNumber(reference)) return chooseByNumber(Number(reference));
  const shown = lastShown();
  const asOf = Date.parse(shown?.shownAt ?? '');
  const seen = withId(shown?.candidates ?? [], reference);
  const decided = standingDecisions(readLedger().items.filter(isOfThisHome), seen?.id ?? reference, Date.now()).at(-1);
  const wasAppliedSince =
    decided?.decision === 'applied' && Date.parse(decided.ts) >= asOf && unmade(decided.changes).length === 0;
  if (seen && !wasAppliedSince) return { candidate: seen, asOf, window: shown?.window };

  const unstored = await importFirst?.();
  const candidate = withId((await buildReport({ ...window, unstored, withHeldBack: true })).candidates, reference);
  if (candidate) return { candidate, asOf: Date.now(), isFresh: true, window: { ...window, unstored } };
  if (!decided) throw new UserError(`No candidate has the id "${truncate(reference, 80)}".`, LIST_HINT);
  throw new UserError(
    `${decided.candidateId} was ${decided.decision} on ${utcDay(decided.ts)}.`,
    `To take that back, run "tandem suggest --undo=${shellQuote(decided.candidateId)}".`,
  );
}

export interface Plan {
  chosen: ChosenCandidate[];
  /** Of the chosen advice, replayed together. */
  totalSavings: TotalSaving[];
}

/** All the advice that has something to apply, from the list that the user last saw if nothing was applied since. */
async function chooseAll(window: WindowOptions, importFirst: Import): Promise<ChosenCandidate[]> {
  const shown = lastShown();
  const isCurrent = shown && !readLedger().items.some(({ ts, undoneAt = ts }) => undoneAt >= shown.shownAt);
  const listed = isCurrent
    ? shown.candidates
    : (await buildReport({ ...window, unstored: await importFirst() })).candidates;
  const asOf = isCurrent ? Date.parse(shown.shownAt) : Date.now();
  const fixable = listed.filter(({ changes, repairsSetup }) => changes.length > 0 || repairsSetup);
  if (fixable.length === 0) throw new UserError('No advice has anything to apply.', LIST_HINT);
  return fixable.map((candidate) => ({ candidate, asOf, window: isCurrent ? shown.window : window }));
}

async function analyseAgain(
  { asOf, window }: ChosenCandidate,
  importFirst: Import,
  options: ReportOptions,
): Promise<Report> {
  const { until = asOf } = window ?? {};
  // An end that the user chose stays. Otherwise the sessions since the list count too.
  const end = until > asOf || asOf - until > DAY_MS ? until : undefined;
  return buildReport({ ...window, ...options, until: end, unstored: await importFirst(), withHeldBack: true });
}

/** A list can be a day old, so its advice is worked out again, and must not have changed. */
async function recomputed(chosen: ChosenCandidate[], importFirst: Import): Promise<Plan> {
  const shown = lastShown();
  const wasListed = ({ asOf }: ChosenCandidate): boolean => asOf === Date.parse(shown?.shownAt ?? '');
  const replayed = chosen.filter((one) => (one.candidate.mechanics || wasListed(one)) && !isUnfinished(one));
  const [first] = replayed;
  if (!first || (chosen.length === 1 && first.isFresh)) return { chosen, totalSavings: [] };
  for (const { candidate } of replayed)
    if (!wasDecidedSince(candidate.id, first.asOf)) checkChanges(candidate.changes, APPLY_HINT);
  const report = await analyseAgain(first, importFirst, { only: replayed.map(({ candidate }) => candidate.id) });
  const current = chosen.map((one) => {
    const { id, changes } = one.candidate;
    const fresh = report.candidates.find((candidate) => candidate.id === id);
    if (!replayed.includes(one) || wasDecidedSince(id, one.asOf)) return one;
    if (fresh && isDeepStrictEqual(JSON.parse(JSON.stringify(fresh.changes)), changes))
      return { ...one, candidate: fresh };
    forgetAdvice();
    throw new UserError(`The advice ${id} has changed since you saw it.`, `Nothing was changed. ${LIST_HINT}`);
  });
  return { chosen: report.totalSavings.reduce(sharingTotal, current), totalSavings: report.totalSavings };
}

/** Promises are compounded later, so those of overlapping fixes are scaled to come to what was replayed together. */
function sharingTotal(chosen: ChosenCandidate[], total: TotalSaving): ChosenCandidate[] {
  const parts = chosen.filter(({ candidate }) => total.candidates.includes(candidate.id));
  const left = parts.reduce((rest, { candidate }) => rest * (1 - (candidate.saving?.share ?? 0)), 1);
  const power = Math.log(1 - (total.share ?? 0)) / Math.log(left);
  return chosen.map((one) => {
    const { saving } = one.candidate;
    if (!saving?.share || !parts.includes(one) || !(power < 1)) return one;
    const share = roundedShare(1 - (1 - saving.share) ** power);
    const costUsd = saving.costUsd && rounded((saving.costUsd * share) / saving.share);
    return { ...one, candidate: { ...one.candidate, saving: { ...saving, share, costUsd } } };
  });
}

const wasDecidedSince = (id: string, time: number): boolean =>
  standingDecisions(readLedger().items, id, Date.now()).some(({ ts }) => Date.parse(ts) >= time);

/** `references` is `all`, or numbers and ids between commas. */
export async function chooseToApply(
  references: string,
  window: WindowOptions & { everywhere?: boolean },
  importFirst: Import,
): Promise<Plan> {
  if (references === 'all') return recomputed(await chooseAll(window, importFirst), importFirst);
  // A skill's name or a tag in an id can have a comma.
  const isOne = chooseConfirmed(references) ?? withId(lastShown()?.candidates ?? [], references);
  const chosen = new Map<string, ChosenCandidate>();
  for (const reference of isOne ? [references] : references.split(',').map((part) => part.trim())) {
    const one =
      chooseConfirmed(reference, window.everywhere) ?? (await chooseCandidate(reference, window, importFirst));
    chosen.set(one.candidate.id, one);
  }
  return recomputed([...chosen.values()], importFirst);
}

/** One piece of advice, with another of the values that its rule replays and finds harmless. */
export async function chooseValue(
  reference: string,
  value: number,
  window: WindowOptions,
  importFirst: Import,
): Promise<Plan> {
  if (reference === 'all' || reference.includes(','))
    throw new UserError('--value is for one piece of advice.', 'Give --apply one number or id.');
  const chosen = await chooseCandidate(reference, window, importFirst);
  const { id } = chosen.candidate;
  if (isUnfinished(chosen)) return { chosen: [chosen], totalSavings: [] };
  const [fresh] = (await analyseAgain(chosen, importFirst, { only: [id], withValues: true })).candidates;
  if (!fresh) throw new UserError(`The advice ${id} no longer stands.`, `Nothing was changed. ${LIST_HINT}`);
  if (!fresh.values) throw new UserError(`${id} has no value to choose.`, 'Apply it without --value.');
  const variant = fresh.values.find((one) => one.value === value);
  if (variant) return { chosen: [{ ...chosen, candidate: { ...fresh, ...variant } }], totalSavings: [] };
  throw new UserError(
    `${value} is not among the values of ${id} that were replayed and found to help.`,
    `Nothing was changed. Choose one of ${fresh.values.map((one) => one.value).join(', ')}.`,
  );
}

const shownSchema = z.object({
  shownAt: timeSchema,
  advisedAt: z.optional(timeSchema),
  candidates: z.array(candidateSchema),
  window: z.optional(
    z.object({
      days: z.number(),
      until: z.number(),
      project: z.optional(z.string()),
      skill: z.optional(z.string()),
      agent: z.optional(z.enum(AGENTS)),
    }),
  ),
});

const SHOWN = 'shown-candidates';
const shownStore = new Store('run', new RegExp(SHOWN), shownSchema);

/**
 * Call it whenever the user is shown a numbered list: from then on, that is what the numbers mean. Returns a warning if
 * the list cannot be kept.
 */
export function rememberShown({ candidates, window: { days, until }, filter, advisedAt }: Report): string | undefined {
  const window = { days, until: Date.parse(until), ...filter };
  if (!tryWriting(() => shownStore.write(SHOWN, { shownAt: isoTime(), advisedAt, candidates, window })))
    return undefined;
  // Remove the older list, or the numbers that the user has just seen would be looked up in it.
  tryWriting(() => shownStore.remove(SHOWN));
  return candidates.length > 0
    ? 'This list could not be kept, so name advice by its id and not by its number.'
    : undefined;
}

export const lastShown = (): z.infer<typeof shownSchema> | undefined => shownStore.read(SHOWN);
