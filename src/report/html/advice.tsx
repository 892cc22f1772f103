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
import { isNarrowed, labelOf, usePage } from './view.ts';

interface Props {
  advice: PageAdvice;
  choice: Choice;
  threads: Threads;
}

function Slider({ advice: { id, choices }, choice }: Omit<Props, 'threads'>): JSX.Element {
  const { data, change } = usePage();
  const { value = 0, adds, saving, isAdvised } = choice;
  const whose = `${labelOf(data, 'agent', saving.agent)}'s cost`;
  const trade = `Set to ${grouped(value)}, it saves ${shareText(saving.share ?? 0)} of ${whose} and adds ${count(adds?.count ?? 0, adds?.noun ?? '')}`;
  return (
    <>
      {change && (
        <input
          type="range"
          aria-label="Value"
          aria-valuetext={trade}
          max={choices.length - 1}
          value={choices.indexOf(choice)}
          style={{ '--stops': choices.length }}
          onInput={({ currentTarget }) => change({ [id]: String(choices[currentTarget.valueAsNumber]?.value) }, true)}
        />
      )}
      <p class="trade">
        {trade}. {isAdvised && <b>Advised.</b>}
      </p>
    </>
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
            {thread ? <Action onClick={open}>{`${thread.place} · ${thread.began}`}</Action> : threadId} {percent(share)}
          </li>
        );
      })}
    </ul>
  );
}

function Card({ advice, choice, threads }: Props): JSX.Element {
  const { id, number, severity, choices, compare, step } = advice;
  const { view, change } = usePage();
  const hasSlider = choices.length > 1;
  // Without scripts all of it shows, as on paper.
  const isOpen = !change || (view.get(`open.${id}`) ?? (number === 1 ? 'yes' : 'no')) === 'yes';
  const chart = useMemo(() => (hasSlider ? choicesChart(choices, choice) : savingChart(advice)), [choice]);
  return (
    <article class={`card advice ${severity}`}>
      <h3>
        <Action aria-expanded={isOpen} onClick={() => change?.({ [`open.${id}`]: isOpen ? 'no' : 'yes' }, true)}>
          <span>
            <span class="number">{number}</span> {choice.title}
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
            <Figure chart={chart}>{hasSlider && <Slider advice={advice} choice={choice} />}</Figure>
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
    const { id, choices } = advice;
    const choice = choices.find(({ value }) => String(value) === view.get(id)) ?? choices.find((one) => one.isAdvised);
    const isWanted = choice && choice.saving.agent === (view.get('agent') ?? choice.saving.agent);
    return isWanted ? <Card key={id} advice={advice} choice={choice} threads={threads} /> : [];
  });
  const hidden = data.advice.length - cards.length;
  return (
    <section>
      <h2>What to change {isNarrowed(view) && <span class="quiet">replayed on each agent's whole window</span>}</h2>
      {cards}
      {hidden > 0 && <p class="quiet">Not shown: {count(hidden, 'piece')} of advice for the other agent.</p>}
      <Blocks of={data.sections.adviceNotes} />
    </section>
  );
}

export function Saved(): JSX.Element | null {
  const { data, view } = usePage();
  const { line, agents } = data.saved;
  const charts = useMemo(() => agents.map(savedChart), [data]);
  if (!line) return null;
  return (
    <section>
      <h2>{line}</h2>
      <div class="charts">
        {agents.map(({ agent }, index) => agent === (view.get('agent') ?? agent) && <Figure chart={charts[index]} />)}
      </div>
    </section>
  );
}
