import { format } from 'date-fns';
import type { InferredWindow } from '../analyze/five-hours.ts';
import type { QuotaReport, QuotaUser, QuotaWindow } from '../analyze/quota.ts';
import { quotaTitle } from '../log/quota.ts';
import { grouped, percent } from '../system/text.ts';
import { formatDuration } from '../system/time.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';
import { type Block, heading, paragraph, table } from './blocks.ts';
import { amountText, money } from './figures.ts';
import { asText } from './text.ts';

const SHOWN_USERS = 5;
const NAME_CHARS = 44;

const HOW_TO_READ = {
  claude: 'Claude Code tells a subscription\'s limits only to its status line. "tandem install" adds Tandem\'s.',
  codex: 'Codex records its limits with each turn on a ChatGPT plan, and none with an API key.',
};

/** In the user's own time zone. */
function when(time: string, now: number): string {
  const ahead = Date.parse(time) - now;
  const distance = ahead > 0 ? `in ${formatDuration(ahead)}` : `${formatDuration(-ahead)} ago`;
  return `${distance} (${format(time, 'EEE d MMM HH:mm')})`;
}

function outlook({ usedPercent, resetsAt, runsOutAt, projectedPercent }: QuotaWindow, now: number): string[] {
  if (usedPercent >= 100) return ['It has run out.'];
  if (runsOutAt) return [`At this pace it runs out ${when(runsOutAt, now)}.`];
  if (projectedPercent !== null) return [`At this pace it lasts, and reaches ${projectedPercent}%.`];
  return resetsAt ? ['It is too early in the window for a forecast.'] : [];
}

function standing(window: QuotaWindow, now: number): string[] {
  const { usedPercent, ageMs, resetsAt, hasReset } = window;
  const reading = `${percent(usedPercent / 100)} used, as read ${formatDuration(ageMs)} ago.`;
  if (hasReset) return [`It was ${reading}`, `It has reset since${resetsAt ? `, ${when(resetsAt, now)}` : ''}.`];
  const reset = resetsAt ? `It resets ${when(resetsAt, now)}.` : 'The agent did not say when it resets.';
  return [reading, reset, ...outlook(window, now)];
}

/** The end of a path tells more than its start. */
const fitted = (name: string): string => (name.length > NAME_CHARS ? `…${name.slice(1 - NAME_CHARS)}` : name);

function usersTable(title: string, users: QuotaUser[]): Block[] {
  if (users.length === 0) return [];
  const shown = table(users.slice(0, SHOWN_USERS), [
    { title, cell: ({ name, isDirect }) => (isDirect ? '(your own use)' : fitted(name ?? '(none)')) },
    { title: 'Turns', align: 'right', cell: ({ turns }) => grouped(turns) },
    { title: 'Tokens', align: 'right', cell: ({ tokens }) => (tokens === null ? null : grouped(tokens)) },
    { title: 'Share', align: 'right', cell: ({ share }) => (share === null ? null : percent(share)) },
  ]);
  const hidden = users.length - SHOWN_USERS;
  return hidden > 0 ? [shown, paragraph(`And ${hidden} more, which --format=json lists.`)] : [shown];
}

function describeWindow(window: QuotaWindow, now: number): Block[] {
  return [
    heading(quotaTitle(window.agent, window)),
    { kind: 'list', items: standing(window, now) },
    ...(window.skills.every(({ isDirect }) => isDirect) ? [] : usersTable('Skill', window.skills)),
    ...usersTable('Project', window.projects),
  ];
}

function describeInferred(window: InferredWindow, now: number): Block[] {
  const { agent, startedAt, resetsAt, usdPerHour, projectedUsd } = window;
  const items = [
    `${amountText(window)} at API prices, since it began ${when(startedAt, now)}.`,
    `At ${money(usdPerHour)} an hour it reaches ${money(projectedUsd)} by its reset, ${when(resetsAt, now)}.`,
  ];
  return [
    heading(`${AGENT_LABELS[agent]}'s 5-hour window, judged by the history`),
    { kind: 'list', items },
    paragraph(`There is no reading of how much of the limit that is. ${HOW_TO_READ[agent]}`),
  ];
}

export function describeQuota({ now, windows, inferred }: QuotaReport): string {
  const blocks = [
    ...windows.flatMap((window) => describeWindow(window, Date.parse(now))),
    ...inferred.flatMap((window) => describeInferred(window, Date.parse(now))),
  ];
  const none = ['No quota reading yet.', ...Object.values(HOW_TO_READ)];
  return asText(blocks.length > 0 ? blocks : none.map(paragraph));
}
