import { type Command, Option } from 'commander';
import type { Incident } from '../../analyze/threads/culprits.ts';
import type { ListRequest } from '../../analyze/threads/list.ts';
import type { Story } from '../../analyze/threads/story.ts';
import { describeStory } from '../../report/story.ts';
import { describeThread, threadTable } from '../../report/thread.ts';
import { UserError } from '../../system/errors.ts';
import { parseDuration } from '../../system/time.ts';
import { AGENTS } from '../../system/vocabulary.ts';
import { latestThread, readThread, THREAD_ORDERS, type ThreadFilter } from '../../threads/catalog.ts';
import { STATUSES } from '../../threads/thread.ts';
import { type ImportFirstOptions, noImportOption } from '../import-first.ts';
import { choiceOption, formatOption, projectFolder, time, wholeNumber } from '../options.ts';
import { type Format, print, printAs, printNotice } from '../output.ts';
import { importNews } from './lookup.ts';

type Options = ImportFirstOptions & { format: Format };

function pastTime(text: string): number {
  const ago = parseDuration(text);
  return ago === undefined ? time(text).getTime() : Date.now() - ago;
}

function addFilters(command: Command): Command {
  return command
    .option('--project <folder>', 'only this repository or folder, by path or by name', projectFolder)
    .addOption(choiceOption('--agent <agent>', "only this agent's threads", AGENTS))
    .addOption(choiceOption('--status <status>', 'only threads with this status', STATUSES))
    .option('--tag <tag>', 'only threads with this tag')
    .option('--skill <name>', 'only threads that this skill began')
    .option('--since <when>', 'only threads used since then, such as 7d or 2026-05-20', pastTime)
    .option('--until <when>', 'only threads last used before then', pastTime);
}

function addListOptions(command: Command, limit: number): Command {
  return addFilters(command)
    .addOption(new Option('--sort <order>', 'what comes first').choices(THREAD_ORDERS).default(THREAD_ORDERS[0]))
    .option('--limit <n>', 'how many to show', wholeNumber(1), limit)
    .addOption(noImportOption())
    .addOption(formatOption());
}

async function list(options: ListRequest & Options): Promise<void> {
  const { listThreads } = await import('../../analyze/threads/list.ts');
  const { threads, hasMore, problems } = await listThreads(options, await importNews(options));
  for (const problem of problems) printNotice(problem);
  const { words, project, agent, status, tag, skill, since, until } = options;
  const isNarrowed = [words, project, agent, status, tag, skill, since, until].some((given) => given !== undefined);
  const none = isNarrowed ? 'No thread matches.' : 'No threads.';
  printAs(options.format, threads, () => (threads.length > 0 ? threadTable(threads, process.stdout.columns) : none));
  if (hasMore) printNotice('There are more threads; raise --limit to see them.');
}

function search(words: string[], options: ListRequest & Options): Promise<void> {
  if (words.join('').trim() === '')
    throw new UserError('There is no word to search for.', 'Give one, or run "tandem threads list".');
  return list({ ...options, words });
}

async function latest({ format, ...filter }: ThreadFilter & { format: Format | 'id' | 'table' }): Promise<void> {
  const thread = latestThread(process.cwd(), filter);
  if (format === 'id') return print(thread.threadId);
  if (format !== 'table') return printAs(format, thread, describeThread);
  const { story } = await storyOf(thread.threadId, { import: false, turns: 1 });
  print(threadTable([story], process.stdout.columns));
}

async function storyOf(
  id: string,
  options: ImportFirstOptions & { turns: number; format?: Format },
): Promise<{ story: Story; incidents: Incident[] }> {
  // This names a bad id or a damaged record, before the import takes its time.
  readThread(id);
  const { tellStory } = await import('../../analyze/threads/story.ts');
  const unstored = await importNews(options);
  const { problems, ...told } = await tellStory(id, options.turns, unstored, options.format === 'text');
  for (const problem of problems) printNotice(problem);
  return told;
}

export function addFindCommands(threads: Command): void {
  addListOptions(threads.command('list', { isDefault: true }), 50)
    .description("list both agents' threads, the one last used first")
    .action(list);
  addListOptions(threads.command('search <words...>'), 25)
    .description('find threads with all these words in their titles, notes or prompts')
    .action(search);
  addFilters(threads.command('latest'))
    .description("print this project's latest delegated thread")
    .addOption(formatOption(['id', 'json', 'text', 'table']))
    .action(latest);
  threads
    .command('show <id>')
    .description("tell a thread's turns, and where its cost went")
    .option('--turns <n>', 'how many turns to show: the first, the last and the costliest', wholeNumber(1), 12)
    .addOption(noImportOption())
    .addOption(formatOption())
    .action(async (id: string, options: Options & { turns: number }) => {
      const { story, incidents } = await storyOf(id, options);
      printAs(options.format, story, () => describeStory(story, incidents));
    });
}
