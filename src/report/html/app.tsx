// The whole page. Node renders it once for readers without scripts, and the browser again for each choice.

import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { UseCell } from '../../analyze/detail.ts';
import { amountText, capitalised } from '../figures.ts';
import { Advice, Saved } from './advice.tsx';
import { Blocks } from './blocks.tsx';
import { Delegations } from './delegations.tsx';
import { unpack } from './packed.ts';
import { spentOn } from './sums.ts';
import { OpenThread, ThreadList, threadsOf } from './threads.tsx';
import { Headline, Quota, Usage } from './usage.tsx';
import {
  chosen,
  chosenDays,
  FACETS,
  isNarrowed,
  labelOf,
  PageContext,
  SELECTION_KEYS,
  type Setting,
  usePage,
} from './view.ts';

/** Stays in view, to say what every figure is of. Its dates are the keyboard's way to choose days. */
function Selection({ uses }: { uses: UseCell[] }): JSX.Element {
  const page = usePage();
  const { data, view, change } = page;
  const days = chosenDays(page) ?? data.days;
  const clear = (keys: string[]) => (): void => change?.(Object.fromEntries(keys.map((key) => [key, null])));
  const date = (key: string, index: number): JSX.Element => (
    <input
      type="date"
      aria-label={key}
      min={data.days[0]}
      max={data.days[1]}
      value={days[index]}
      // A date that is being typed passes through others, which are out of range.
      onChange={({ currentTarget: { value, validity } }) => validity.valid && change?.({ [key]: value || null })}
    />
  );
  return (
    <nav aria-label="Selection">
      <span class="dates">
        {date('from', 0)} to {date('to', 1)}
      </span>
      {FACETS.filter((facet) => view.has(facet)).map((facet) => (
        <button type="button" class="chip on" key={facet} title="Remove" onClick={clear([facet])}>
          {capitalised(facet)}: <b>{labelOf(data, facet, view.get(facet))}</b> ×
        </button>
      ))}
      {isNarrowed(view) && (
        <button type="button" class="chip" onClick={clear(SELECTION_KEYS)}>
          Show everything
        </button>
      )}
      <output>{amountText(spentOn(chosen(uses, page)))}</output>
    </nav>
  );
}

export function App(setting: Setting): JSX.Element {
  const { data, view, change } = setting;
  const { sections } = data;
  const uses = useMemo(() => unpack(data.uses), [data]);
  const delegations = useMemo(() => unpack(data.delegations), [data]);
  const threads = useMemo(() => threadsOf(data, uses), [data]);
  const opened = threads.get(view.get('thread') ?? '');
  const hasUse = uses.length > 0;
  return (
    <PageContext.Provider value={setting}>
      {data.notice && <p class="notice">{data.notice}</p>}
      <header>
        <h1>
          Tandem <span>{data.title}</span>
        </h1>
        <p>{data.scope}</p>
      </header>
      {change && uses.length + delegations.length > 0 && <Selection uses={uses} />}
      {hasUse && <Headline uses={uses} />}
      <Blocks of={sections.undo} tone="harm" />
      <Saved />
      <Advice threads={threads} />
      <Blocks of={sections.changes} tone="whole" />
      {hasUse && <Usage uses={uses} />}
      <Quota />
      <ThreadList uses={uses} threads={threads} />
      <Blocks of={sections.experiments} tone="whole" />
      {delegations.length > 0 || data.previous ? (
        <Delegations cells={delegations} />
      ) : (
        !hasUse && <Blocks of={sections.delegations} />
      )}
      <Blocks of={sections.payoff} tone="whole" />
      <Blocks of={sections.gaps} />
      {opened && <OpenThread thread={opened} />}
      <footer class="quiet">
        A cost is what the tokens would cost at API prices, a tilde marks one with estimates in it, and a plus one that
        lacks some turns. In and Out are tokens, p50 and p95 are durations, and Reply is the median in characters. A
        dash is unknown.
      </footer>
    </PageContext.Provider>
  );
}
