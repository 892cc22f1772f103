import * as z from 'zod/mini';
import { readConfig } from '../config/store.ts';
import { readProgress } from '../import/progress.ts';
import { Store } from '../system/store.ts';
import { count } from '../system/text.ts';
import { isoTime, WEEK_MS } from '../system/time.ts';
import { timeSchema } from '../system/vocabulary.ts';
import { lastShown } from './decisions/choose.ts';
import { buildReport, type Report } from './report.ts';

const reminderSchema = z.object({ checkedAt: timeSchema, mentioned: z.array(z.string()) });

const reminders = new Store('run', /^reminder$/, reminderSchema);

/** Analyses the log at most once a week, and returns one line: its `opening`, and any advice that is new to the user. */
export async function weeklyReminder(
  opening: (report: Report) => string | undefined,
  now = Date.now(),
): Promise<string | undefined> {
  if (readConfig().settings.improvementLoop !== 'periodic') return undefined;
  const last = reminders.read('reminder');
  if (last && Math.abs(now - Date.parse(last.checkedAt)) < WEEK_MS) return undefined;
  // Written first, so that an analysis that fails does not slow every session of the week.
  const mentioned = last?.mentioned ?? [];
  reminders.write('reminder', { checkedAt: isoTime(now), mentioned });

  const isImported = readProgress() !== undefined;
  const report = await buildReport({ until: now });
  const { candidates } = report;
  reminders.write('reminder', { checkedAt: isoTime(now), mentioned: candidates.map(({ id }) => id) });
  // The first start finds nothing only because the history is not in the log yet, which must not use up the week.
  if (candidates.length === 0 && !isImported && !last) reminders.remove('reminder');
  const known = [...mentioned, ...(lastShown()?.candidates.map(({ id }) => id) ?? [])];
  const [first, ...rest] = candidates.filter(({ id }) => !known.includes(id));
  if (!first) return opening(report) && `Tandem: ${opening(report)}`;
  // The line goes into a model's context, so it has the rule's name and none of the user's titles or tags.
  const more = rest.length > 0 ? ` and ${rest.length} more` : '';
  const news = `Tandem has ${count(rest.length + 1, 'new suggestion')} (${first.rule}${more}): run "tandem suggest".`;
  return [opening(report), news].filter(Boolean).join(' ');
}
