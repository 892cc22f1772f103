import type { Command } from 'commander';
import { UserError } from '../../system/errors.ts';
import { requireThread, updateThread } from '../../threads/catalog.ts';
import { selectThreads } from '../../threads/listing.ts';
import type { Thread } from '../../threads/thread.ts';
import { choiceOption } from '../options.ts';
import { printNotice } from '../output.ts';

const USAGE = 'Run "tandem rate [THREAD] good|bad", or pass --acted=yes|no.';

const isRating = (word: string | undefined): word is 'good' | 'bad' => word === 'good' || word === 'bad';

function latestThread(): Thread {
  const [thread] = selectThreads({}, 1).items;
  if (thread) return thread;
  throw new UserError('There is no thread to rate.', 'Ratings are kept in the catalog, so "threads" must not be off.');
}

async function record(
  first: string | undefined,
  second: string | undefined,
  options: { acted?: string },
): Promise<void> {
  const [id, rating] = second === undefined && isRating(first) ? [undefined, first] : [first, second];
  if (rating !== undefined && !isRating(rating)) throw new UserError(`"${rating}" is not a rating.`, USAGE);
  if (!rating && !options.acted) throw new UserError('No rating was given.', USAGE);
  const { threadId } = id === undefined ? latestThread() : requireThread(id);
  await updateThread(threadId, (thread) => ({
    ...thread,
    rating: rating ?? thread.rating,
    acted: options.acted ? options.acted === 'yes' : thread.acted,
  }));
  printNotice(`Rated thread ${threadId}.`);
}

export default function rate(command: Command): void {
  command
    .description('record whether an answer was useful')
    .argument('[thread]', 'its id or the start of it; the thread last used if absent')
    .argument('[rating]', 'good or bad')
    .addOption(choiceOption('--acted <answer>', 'whether the findings were acted on', ['yes', 'no']))
    .action(record);
}
