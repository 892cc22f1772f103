import type { Command } from 'commander';
import { readConfig } from '../../config/store.ts';
import { UserError } from '../../system/errors.ts';
import { latestThread } from '../../threads/catalog.ts';
import { type Thread, withRating } from '../../threads/thread.ts';
import { choiceOption } from '../options.ts';
import { printNotice } from '../output.ts';
import { annotate, requireKnownThread } from '../threads/lookup.ts';

const USAGE = 'Run "tandem rate [THREAD] good|bad", or pass --acted=yes|no.';

const isRating = (word: string | undefined): word is 'good' | 'bad' => word === 'good' || word === 'bad';

function latestToRate(): Thread {
  if (readConfig().settings.threads !== 'off') return latestThread(process.cwd());
  // The catalog's latest would be one from before it was switched off.
  throw new UserError(
    'The setting "threads" is off, so Tandem does not keep track of the latest thread.',
    'Name the thread by its id, which "tandem threads list" shows.',
  );
}

async function record(
  first: string | undefined,
  second: string | undefined,
  options: { acted?: string },
): Promise<void> {
  const [id, rating] = isRating(first) && !isRating(second) ? [second, first] : [first, second];
  if (rating !== undefined && !isRating(rating)) throw new UserError(`"${rating}" is not a rating.`, USAGE);
  if (!rating && !options.acted)
    throw new UserError(`No rating was given${id ? `: "${id}" is neither good nor bad` : ''}.`, USAGE);
  const rated = id === undefined ? latestToRate() : await requireKnownThread(id);
  const acted = options.acted ? options.acted === 'yes' : undefined;
  const { threadId } = await annotate(rated, (thread) => withRating(thread, { rating, acted }));
  printNotice(`Rated thread ${threadId}.`);
}

export default function rate(command: Command): void {
  command
    .description("record whether a thread's answers were good or bad")
    .argument('[thread]', 'its id or the start of it; if absent, the latest delegated thread of this project')
    .argument('[rating]', 'good or bad')
    .addOption(choiceOption('--acted <answer>', 'whether the findings were acted on', ['yes', 'no']))
    .action(record);
}
