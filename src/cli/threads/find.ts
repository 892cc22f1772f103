import type { Command } from 'commander';
import { describeThread, threadTable } from '../../report/thread.ts';
import { UserError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { parseDuration } from '../../system/time.ts';
import { requireThread } from '../../threads/catalog.ts';
import { selectThreads, type ThreadFilter } from '../../threads/listing.ts';
import { STATUSES, type Thread } from '../../threads/thread.ts';
import { choiceOption, formatOption, time, wholeNumber } from '../options.ts';
import { type Format, print, printAs, printNotice } from '../output.ts';

type ListOptions = ThreadFilter & { limit: number; format: Format };

function since(text: string): number {
  const ago = parseDuration(text);
  return ago === undefined ? time(text).getTime() : Date.now() - ago;
}

function addFilters(command: Command): Command {
  return command
    .addOption(choiceOption('--status <status>', 'only threads with this status', STATUSES))
    .option('--tag <tag>', 'only threads with this tag')
    .option('--skill <name>', 'only threads that this skill began')
    .option('--since <when>', 'only threads used since then, such as 7d or 2026-05-20', since);
}

function find(filter: ThreadFilter, limit: number): { threads: Thread[]; total: number } {
  const { items: threads, total, problems } = selectThreads(filter, limit);
  for (const problem of problems) printNotice(problem);
  return { threads, total };
}

function list({ limit, format, ...filter }: ListOptions): void {
  const { threads, total } = find(filter, limit);
  printAs(format, threads, threadTable);
  if (total > limit) printNotice(`${limit} of ${count(total, 'thread')}; raise --limit for more.`);
}

export function addFindCommands(threads: Command): void {
  addFilters(threads.command('list', { isDefault: true }))
    .description('list threads, the one last used first')
    .option('--limit <n>', 'how many to show', wholeNumber(1), 50)
    .addOption(formatOption())
    .action(list);
  addFilters(threads.command('search <words...>'))
    .description('find threads with all these words in their title, tags, notes or incidents')
    .option('--limit <n>', 'how many to show', wholeNumber(1), 25)
    .addOption(formatOption())
    .action((words: string[], options: ListOptions) => list({ ...options, words }));
  addFilters(threads.command('latest'))
    .description('print the thread last used')
    .addOption(formatOption(['id', 'json', 'text', 'table']))
    .action(({ format, ...filter }: ThreadFilter & { format: Format | 'id' | 'table' }) => {
      const [thread] = find(filter, 1).threads;
      if (!thread)
        throw new UserError('No thread matches.', 'Start one with "tandem run", or look with "tandem threads list".');
      if (format === 'id') print(thread.threadId);
      else if (format === 'table') print(threadTable([thread]));
      else printAs(format, thread, describeThread);
    });
  threads
    .command('show <id>')
    .description('print a thread with its notes')
    .addOption(formatOption())
    .action((id: string, { format }: { format: Format }) => printAs(format, requireThread(id), describeThread));
}
