// What `tandem` alone prints. It reads a few small files and writes none, so it answers at once.

import { readConfig } from '../config/store.ts';
import { lastShown } from '../improve/decisions/choose.ts';
import { inForce, readLedger } from '../improve/decisions/ledger.ts';
import { readRecord } from '../install/record.ts';
import { lastLoggedDay, listLogFiles } from '../log/store.ts';
import { hasEnded, readRecentJobs } from '../runner/job.ts';
import { describeHolds } from '../runner/limits.ts';
import { VERSION } from '../system/package.ts';
import { isDead } from '../system/process.ts';
import { count } from '../system/text.ts';
import { isRecent, timeAgo, WEEK_MS } from '../system/time.ts';
import { readWatches } from '../workflows/supervise/store.ts';
import { print } from './output.ts';
import { columns, HOSTS } from './setup/describe.ts';

type NextStep = [command: string, purpose: string];

/** One line of the state, and the command that follows from it. */
interface Topic {
  label: string;
  state: string;
  next?: NextStep;
}

const ANALYZE: NextStep = ['tandem analyze', 'see where your usage goes, and what to change'];

function setUp(): Topic {
  const { version } = readRecord();
  const { target, usageMode } = readConfig().settings;
  const label = 'Set-up';
  if (!version)
    return { label, state: 'not installed', next: ['tandem install', 'set up hand-offs between the agents'] };
  if (version !== VERSION)
    return { label, state: `version ${version} is installed`, next: ['tandem install', `change to ${VERSION}`] };
  return { label, state: `installed in ${HOSTS[target]}${usageMode === 'none' ? ', with Codex blocked' : ''}` };
}

function log(): Topic {
  const lastDay = lastLoggedDay();
  if (lastDay) return { label: 'Log', state: `the latest turn is from ${lastDay} (UTC)` };
  return {
    label: 'Log',
    state: 'empty',
    next: ['tandem analyze', "read the agents' own history, and see where the usage went"],
  };
}

function holds(): Topic[] {
  return describeHolds().map((state) => ({ label: 'Limit', state, next: ['tandem quota', 'see what used the quota'] }));
}

function jobs(): Topic[] {
  const running = readRecentJobs().items.filter((job) => !hasEnded(job) && !isDead(job)).length;
  return running > 0
    ? [{ label: 'Jobs', state: `${running} running`, next: ['tandem jobs', 'see what is running'] }]
    : [];
}

function watches(): Topic[] {
  const { items } = readWatches();
  const counts = ['active', 'paused'].flatMap((wanted) => {
    const amount = items.filter(({ state }) => state === wanted).length;
    return amount > 0 ? `${amount} ${wanted}` : [];
  });
  const next: NextStep = ['tandem watch list', 'see the supervised tasks'];
  return counts.length > 0 ? [{ label: 'Watches', state: counts.join(', '), next }] : [];
}

/** From the list that the user last saw, since a new one takes an analysis. */
function advice(): Topic[] {
  const shown = lastShown();
  if (!shown) return [];
  const shownAt = Date.parse(shown.shownAt);
  const ledger = readLedger().items;
  const open = shown.candidates.filter(
    ({ id }) => !inForce(ledger, id, Date.now()).some(({ ts }) => Date.parse(ts) >= shownAt),
  );
  if (open.length === 0) return [];
  const state = `${count(open.length, 'open suggestion')}, found ${timeAgo(shownAt)}`;
  const next: NextStep = isRecent(shownAt, WEEK_MS) ? ['tandem suggest', 'apply, try or reject the advice'] : ANALYZE;
  return [{ label: 'Advice', state, next }];
}

export function printOverview(): void {
  const topics = [setUp(), ...holds(), ...jobs(), ...watches(), log(), ...advice()];
  const steps = new Map(topics.flatMap(({ next }) => (next ? [next] : [])));
  // Other commands fill the log too, so a log is no sign that the user has seen an analysis.
  if (steps.size === 0 || !(steps.has(ANALYZE[0]) || lastShown())) steps.set(...ANALYZE);
  if (listLogFiles().length === 0) steps.set('tandem demo', 'try it on a sample week');
  steps.set('tandem --help', 'list every command');
  const state = columns(topics.map(({ label, state }) => [label, state]));
  print(
    `Tandem ${VERSION}\n\n${state}\n\nNext:\n${columns([...steps].map(([command, purpose]) => [`  ${command}`, purpose]))}`,
  );
}
