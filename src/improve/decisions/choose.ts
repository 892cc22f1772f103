import * as z from 'zod/mini';
import { type Candidate, candidateSchema } from '../../analyze/candidate.ts';
import type { WindowOptions } from '../../analyze/window.ts';
import type { Unstored } from '../../import/summary.ts';
import { UserError } from '../../system/errors.ts';
import { Store } from '../../system/store.ts';
import { count, shellQuote, truncate } from '../../system/text.ts';
import { isoTime, utcDay } from '../../system/time.ts';
import { timeSchema } from '../../system/vocabulary.ts';
import { tryWriting } from '../../system/write.ts';
import { buildReport, type Report } from '../report.ts';
import type { ChosenCandidate } from './decide.ts';
import { inForce, readLedger } from './ledger.ts';
import { unmade } from './make-changes.ts';

const LIST_HINT = 'Run "tandem suggest" to see the list.';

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
  importFirst?: () => Promise<Unstored | undefined>,
): Promise<ChosenCandidate> {
  if (isNumber(reference)) return chooseByNumber(Number(reference));
  const shown = lastShown();
  const asOf = Date.parse(shown?.shownAt ?? '');
  const seen = withId(shown?.candidates ?? [], reference);
  const decided = inForce(readLedger().items, seen?.id ?? reference, Date.now()).at(-1);
  const wasAppliedSince =
    decided?.decision === 'applied' && Date.parse(decided.ts) >= asOf && unmade(decided.changes).length === 0;
  if (seen && !wasAppliedSince) return { candidate: seen, asOf, window: shown?.window };

  const unstored = await importFirst?.();
  const candidate = withId((await buildReport({ ...window, unstored })).candidates, reference);
  if (candidate) return { candidate, asOf: Date.now(), window: { ...window, unstored } };
  if (!decided) throw new UserError(`No candidate has the id "${truncate(reference, 80)}".`, LIST_HINT);
  throw new UserError(
    `${decided.candidateId} was ${decided.decision} on ${utcDay(decided.ts)}.`,
    `To take that back, run "tandem suggest --undo=${shellQuote(decided.candidateId)}".`,
  );
}

const shownSchema = z.object({
  shownAt: timeSchema,
  candidates: z.array(candidateSchema),
  window: z.optional(z.object({ days: z.number(), until: z.number(), project: z.optional(z.string()) })),
});

const SHOWN = 'shown-candidates';
const shownStore = new Store('run', new RegExp(SHOWN), shownSchema);

/**
 * Call it whenever the user is shown a numbered list: from then on, that is what the numbers mean. Returns a warning if
 * the list cannot be kept.
 */
export function rememberShown({ candidates, window: { days, until }, filter }: Report): string | undefined {
  const window = { days, until: Date.parse(until), project: filter.project };
  if (!tryWriting(() => shownStore.write(SHOWN, { shownAt: isoTime(), candidates, window }))) return undefined;
  // Remove the older list, or the numbers that the user has just seen would be looked up in it.
  tryWriting(() => shownStore.remove(SHOWN));
  return candidates.length > 0
    ? 'This list could not be kept, so name advice by its id and not by its number.'
    : undefined;
}

export const lastShown = (): z.infer<typeof shownSchema> | undefined => shownStore.read(SHOWN);
