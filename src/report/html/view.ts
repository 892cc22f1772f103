// What the reader has chosen. It lives in the address, so that Back, reloading and bookmarks work.

import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Facet } from '../../analyze/detail.ts';
import type { Days, PageData } from './data.ts';

export const FACETS: Facet[] = ['person', 'project', 'branch', 'model', 'agent', 'effort', 'role', 'origin'];
export const SELECTION_KEYS = [...FACETS, 'from', 'to'];

/** A null takes its key out of the address. */
export type Changes = Record<string, string | null>;

export interface Setting {
  data: PageData;
  view: URLSearchParams;
  /** Missing where the page is rendered for a reader without scripts. `replace` adds no step for Back. */
  change?: (changes: Changes, replace?: boolean) => void;
  document: Document;
  /** The widths of the windows to draw for. */
  screens: number[];
}

export const PageContext = createContext<Setting>(undefined as never);
export const usePage = (): Setting => useContext(PageContext);

export const isNarrowed = (view: URLSearchParams): boolean => SELECTION_KEYS.some((key) => view.has(key));

export const allows = (view: URLSearchParams, facet: Facet, value: string): boolean =>
  (view.get(facet) ?? value) === value;

/** Anyone can edit an address, so a day that is none counts as not given. */
export function chosenDays({ view, data: { days } }: Setting): Days | undefined {
  const [from, to] = ['from', 'to']
    .map((key) => view.get(key) ?? '')
    .map((day) => (/^\d{4}-\d\d-\d\d$/.test(day) && !Number.isNaN(Date.parse(day)) ? day : undefined));
  if (!from && !to) return undefined;
  const clamped = (day: string): string => [...days, day].sort()[1] ?? day;
  return [clamped(from ?? days[0]), clamped(to ?? days[1])].sort() as Days;
}

/** The cells that the reader has chosen. What `except` names is left open, so that its own table still offers the rest. */
export function chosen<Cell extends Record<Facet | 'day', string | null>>(
  cells: Cell[],
  page: Setting,
  except?: Facet | 'day',
): Cell[] {
  const wanted = FACETS.filter((facet) => facet !== except && page.view.has(facet)).map(
    (facet) => [facet, page.view.get(facet)] as const,
  );
  const days = except === 'day' ? undefined : chosenDays(page);
  const isInDays = (day: string): boolean => !days || (day >= days[0] && day <= days[1]);
  return cells.filter(
    (cell) => isInDays(cell.day ?? '') && wanted.every(([facet, value]) => (cell[facet] ?? '') === value),
  );
}

export function labelOf({ labels }: PageData, facet: Facet, value: string | null): string {
  return labels[facet]?.find(([known]) => known === value)?.[1] ?? (value || '(unknown)');
}
