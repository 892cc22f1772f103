import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { count, grouped, percent } from '../../system/text.ts';
import { shareText } from '../figures.ts';
import { Blocks, Command } from './blocks.tsx';
import { Figure } from './chart.tsx';
import type { Choice, PageAdvice } from './data.ts';
import { choicesChart, savedChart, savingChart } from './replay-chart.ts';
import { Action } from './table.tsx';
import type { Threads } from './threads.tsx';
import { allows, isNarrowed, usePage } from './view.ts';

interface Props {
  advice: PageAdvice;
  choice: Choice;
  threads: Threads;
}

function Slider({ advice: { id, choices }, choice }: Omit<Props, 'threads'>): JSX.Element {
  const { change } = usePage();
  const { value = 0, adds, saving, isAdvised } = choice;
  const chart = useMemo(() => choicesChart(choices, choice), [choice]);
  const price = count(adds?.count ?? 0, adds?.noun ?? '');
  const trade = `Set to ${grouped(value)}, it saves ${shareText(saving.share ?? 0)} and adds ${price}.`;
  const moveTo = (stop: number): void => change?.({ [id]: String(choices[stop]?.value) }, true);
  return (
    <Figure chart={chart} onPick={(along) => moveTo(Math.floor(along * choices.length))}>
      {change && (
        <input
          type="range"
          aria-label="Value"
          aria-valuetext={trade}
          max={choices.length - 1}
          value={choices.indexOf(choice)}
          style={{ '--stops': choices.length }}
          onInput={({ currentTarget }) => moveTo(currentTarget.valueAsNumber)}
        />
      )}
      <p class="trade">
        {trade} {isAdvised && <b>Advised.</b>}
      </p>
    </Figure>
  );
}

function ThreadsBehind({ choice, threads }: Omit<Props, 'advice'>): JSX.Element | null {
  const { change } = usePage();
  if (choice.threads.length === 0) return null;
  return (
    <ul class="quiet behind">
      <li>Threads with the most of this saving:</li>
      {choice.threads.map(({ threadId, share }) => {
        const thread = threads.get(threadId);
        const open = (): void => change?.({ thread: threadId });
        return (
          <li>
            <b>{percent(share)}</b>
            {thread ? <Action onClick={open}>{`${thread.place} · ${thread.began}`}</Action> : threadId}
          </li>
        );
      })}
    </ul>
  );
}

function Card({ advice, choice, threads }: Props): JSX.Element {
  const { id, person, number, severity, choices, compare, step } = advice;
  const { view, change } = usePage();
  // Without scripts all of it shows, as on paper.
  const isOpen = !change || (view.get(`open.${id}`) ?? (number === 1 ? 'yes' : 'no')) === 'yes';
  const chart = useMemo(() => savingChart(advice), [advice]);
  return (
    <article class={`card advice ${severity}`}>
      <h3>
        <Action aria-expanded={isOpen} onClick={() => change?.({ [`open.${id}`]: isOpen ? 'no' : 'yes' }, true)}>
          <span>
            <span class="number">{number}</span> {person && `For ${person}: `}
            {choice.title}
          </span>
          <span class="severity">{choice.gist}</span>
        </Action>
      </h3>
      {isOpen && (
        <>
          <div>
            {[...choice.evidence, choice.size].map((line) => (
              <p>{line}</p>
            ))}
            <p class="quiet">{choice.reservations}</p>
            <ThreadsBehind choice={choice} threads={threads} />
          </div>
          <div>
            {choices.length > 1 ? <Slider advice={advice} choice={choice} /> : <Figure chart={chart} />}
            {compare && [<p>{compare.why}</p>, <Command text={compare.command} />, <p>Then apply it:</p>]}
            <Command text={choice.command} />
            {choice.edits.map((line) => (
              <p class="edit">{line}</p>
            ))}
            {step && <p>Your step: {step}</p>}
          </div>
        </>
      )}
    </article>
  );
}

export function Advice({ threads }: Pick<Props, 'threads'>): JSX.Element {
  const { data, view } = usePage();
  const cards = data.advice.flatMap((advice) => {
    const { id, person, choices } = advice;
    const choice = choices.find(({ value }) => String(value) === view.get(id)) ?? choices.find((one) => one.isAdvised);
    const isWanted =
      choice && allows(view, 'agent', choice.saving.agent) && (!person || allows(view, 'person', person));
    return isWanted ? <Card key={id} advice={advice} choice={choice} threads={threads} /> : [];
  });
  const hidden = data.advice.length - cards.length;
  return (
    <section>
      <h2>What to change {isNarrowed(view) && <span class="quiet">replayed on each agent's whole window</span>}</h2>
      <Blocks of={data.sections.shared} />
      {cards}
      {hidden > 0 && <p class="quiet">Not shown: {count(hidden, 'piece')} of advice outside what you chose.</p>}
      <Blocks of={data.sections.adviceNotes} />
    </section>
  );
}

export function Saved(): JSX.Element | null {
  const { data, view } = usePage();
  const { line, agents } = data.saved;
  const charts = useMemo(() => agents.map((own) => savedChart(own, agents.length === 1)), [data]);
  if (!line) return null;
  return (
    <section>
      <h2>{line}</h2>
      <div class="charts">
        {agents.map(({ agent }, index) => allows(view, 'agent', agent) && <Figure chart={charts[index]} />)}
      </div>
    </section>
  );
}
