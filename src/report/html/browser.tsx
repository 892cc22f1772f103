// The page's script. It replaces what Node rendered with the same components, live.

import { render } from 'preact';
import { App } from './app.tsx';
import type { PageData } from './data.ts';
import { type Changes, isNarrowed } from './view.ts';

const data: PageData = JSON.parse(document.getElementById('data')?.textContent ?? '');
const main = document.querySelector('main') as HTMLElement;
const currentView = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));
let screens = [innerWidth];

function change(changes: Changes, replace?: boolean): void {
  const view = currentView();
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) view.delete(key);
    else view.set(key, value);
  }
  history[replace ? 'replaceState' : 'pushState'](null, '', `#${view}`);
  show();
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
addEventListener('popstate', show);
addEventListener('resize', show);
