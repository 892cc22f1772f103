import { type Culprit, culpritsOf, type Incident, type Offence } from '../analyze/threads/culprits.ts';
import type { Cause, Spending } from '../analyze/threads/spending.ts';
import { count, percent, roughly } from '../system/text.ts';
import { amountText } from './figures.ts';

/** A second cause is named from this share on. */
const NOTABLE_SHARE = 0.2;
const BARS = '▁▂▃▄▅▆▇█';
const SPARKLINE_WIDTH = 40;

const PHRASES: Record<Cause, (requests: string, peak: string) => string> = {
  polling: (requests) => `${requests} that only checked on a running command or subagent`,
  'cold-cache': (requests) => `sending the context again after the cache went cold, in ${requests}`,
  subagents: (requests) => `${requests} by subagents`,
  'approval-reviews': (requests) => `reviewing approvals, in ${requests}`,
  compaction: (requests) => `compacting, in ${requests}`,
  side: () => 'side requests, such as titles and web searches',
  'startup-context': (requests) => `the context that it started with, sent in ${requests}`,
  'tool-output': (requests) => `tool output, carried through ${requests}`,
  conversation: (_, peak) => `resending the conversation, in a context of up to ${peak} tokens`,
  output: () => "the model's own output",
};

/** One sentence on where a thread's cost went. */
export function spendingSentence({ causes, peakContextTokens }: Spending): string {
  const [first, second] = causes
    .filter(({ share }, index) => index === 0 || share >= NOTABLE_SHARE)
    .map(({ cause, share, requests }) => ({
      share: percent(share),
      phrase: PHRASES[cause](count(requests, 'request'), roughly(peakContextTokens)),
    }));
  const more = second ? `, and ${second.share} to ${second.phrase}` : '';
  return `About ${first?.share} of the cost went to ${first?.phrase}${more}.`;
}

/** The size of the context from the first request to the last. */
export function contextSparkline({ course, peakContextTokens }: Spending): string {
  const width = Math.min(course.length, SPARKLINE_WIDTH);
  const bar = (_: unknown, index: number): string | undefined => {
    const points = course.slice((index * course.length) / width, ((index + 1) * course.length) / width);
    const tokens = Math.max(...points.map(({ contextTokens }) => contextTokens));
    return BARS[Math.round((tokens / (peakContextTokens || 1)) * (BARS.length - 1))];
  };
  return Array.from({ length: width }, bar).join('');
}

const OFFENCES: Record<Offence, string> = {
  output: 'Costliest tool output',
  'long-output': 'Costliest long output',
  poll: 'Polls, by what they waited for',
  reread: 'Files that were read again',
  miss: 'Cache misses with no pause, by what came just before',
};

const culpritText = ({ name, times, ...cost }: Culprit): string =>
  `${name}, ${times === 1 ? 'once' : count(times, 'time')}, ${amountText(cost)}`;

/** The costliest culprits of each offence that has any. */
export function culpritLists(incidents: Incident[], limit: number): { title: string; lines: string[] }[] {
  return Object.entries(OFFENCES).flatMap(([offence, title]) => {
    const lines = culpritsOf(incidents, offence as Offence)
      .slice(0, limit)
      .map(culpritText);
    return lines.length > 0 ? { title, lines } : [];
  });
}
