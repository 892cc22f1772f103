// The page's script. It replaces what Node rendered with the same components, live.

import { render } from 'preact';
import { App } from './app.tsx';
import type { PageData } from './data.ts';
import { type Changes, isNarrowed, SELECTION_KEYS } from './view.ts';

const data: PageData = JSON.parse(document.getElementById('data')?.textContent ?? '');
const main = document.querySelector('main') as HTMLElement;
const currentView = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));
let screens = [innerWidth];
/** The row or chart that was last used. */
let used: Element | null = null;

function change(changes: Changes, replace?: boolean): void {
  const view = currentView();
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) view.delete(key);
    else view.set(key, value);
  }
  history[replace ? 'replaceState' : 'pushState'](null, '', `#${view}`);
  // What is above may shrink with a new selection, and the reader should not lose their place.
  const kept = SELECTION_KEYS.some((key) => key in changes) ? used : null;
  const top = kept?.getBoundingClientRect().top ?? 0;
  show();
  if (kept?.isConnected) scrollBy(0, kept.getBoundingClientRect().top - top);
}

function show(): void {
  // A phone's address bar changes only the height, for which no chart need be drawn again.
  if (screens[0] !== innerWidth) screens = [innerWidth];
  const view = currentView();
  main.classList.toggle('narrowed', isNarrowed(view));
  render(<App data={data} view={view} change={change} document={document} screens={screens} />, main);
}

main.replaceChildren();
show();
for (const type of ['pointerdown', 'keydown'])
  main.addEventListener(type, ({ target }) => {
    used = (target as Element).closest('tr, .bars');
  });
addEventListener('popstate', show);
addEventListener('resize', show);
