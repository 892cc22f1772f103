import { resolve } from 'node:path';
import { Argument, type Command } from 'commander';
import { UserError } from '../../system/errors.ts';
import { isoTime } from '../../system/time.ts';
import { SANDBOXES } from '../../system/vocabulary.ts';
import { placeOf, removeThread, upsertThread } from '../../threads/catalog.ts';
import { isUuid } from '../../threads/id.ts';
import { checkedNote, NOTE_KINDS, STATUSES, STRATEGIES, type Strategy, type Thread } from '../../threads/thread.ts';
import { approvalPolicyOption, choiceOption, commaList, skillName, subcommand } from '../options.ts';
import { type Format, printJson, printNotice } from '../output.ts';
import { annotate, lookUpThread, requireKnownThread } from './lookup.ts';

interface Printed {
  format: Format;
}

interface NewOptions extends Printed {
  title?: string;
  tags?: string[];
  skill?: string;
  cwd?: string;
  files?: string[];
  sandbox?: string;
  approvalPolicy?: string;
  fallback?: Strategy;
  bumpTurn?: boolean;
}

/** To `new`, only the start of a UUID is a prefix. Any other id, such as `fix-1` beside `fix-10`, is a thread of its own. */
const UUID_START = /^[0-9a-f]{1,8}$|^[0-9a-f]{8}-[0-9a-f-]*$/i;

const tagList = (text: string): string[] => commaList(checkedNote(text));
const used = (thread: Thread): Thread => ({ ...thread, lastUsedAt: isoTime() });

function acknowledge(thread: Thread, { format }: Printed): void {
  if (format === 'json') printJson(thread);
  else printNotice(`Saved thread ${thread.threadId}.`);
}

async function edit(id: string, options: Printed, change: (thread: Thread) => Thread): Promise<void> {
  acknowledge(await annotate(await requireKnownThread(id), change), options);
}

function withOptions(thread: Thread, options: NewOptions): Thread {
  const { scope } = thread;
  const { files = scope.files, sandbox = scope.sandbox, approvalPolicy = scope.approvalPolicy } = options;
  return {
    ...used(thread),
    title: options.title ?? thread.title,
    tags: [...new Set([...thread.tags, ...(options.tags ?? [])])],
    originatingSkill: options.skill ?? thread.originatingSkill,
    ...(options.cwd && placeOf(options.cwd)),
    scope: { ...scope, files, sandbox, approvalPolicy },
    fallbackStrategy: options.fallback ?? thread.fallbackStrategy,
    turnCount: thread.turnCount + (options.bumpTurn ? 1 : 0),
  };
}

export function addEditCommands(threads: Command): void {
  const command = (name: string, description: string): Command =>
    subcommand(threads, name, description).argument('<id>', "the thread's id, or its start");

  command('new', 'register a thread, or change what is named')
    .aliases(['upsert', 'touch'])
    .option('--title <text>', 'what it is about', checkedNote)
    .option('--tags <list>', 'tags to add, separated by commas', tagList)
    .option('--skill <name>', 'the skill that began it', skillName)
    .option('--cwd <folder>', 'where it works', (folder) => resolve(folder))
    .option('--files <list>', 'the files that it may change', commaList)
    .addOption(choiceOption('--sandbox <mode>', 'what it may do', SANDBOXES))
    .addOption(approvalPolicyOption())
    .addOption(choiceOption('--fallback <strategy>', 'how it resumes', STRATEGIES))
    .option('--bump-turn', 'count one more turn')
    .action(async (id: string, options: NewOptions) => {
      // Most ids are new here, and no import would find them.
      const known = UUID_START.test(id) ? await lookUpThread(id, { import: false }) : undefined;
      const first = known && isUuid(known.threadId) ? known : undefined;
      acknowledge(await upsertThread(first?.threadId ?? id, (thread) => withOptions(thread, options), first), options);
    });

  command('title', 'give a thread a title')
    .argument('<text...>')
    .action((id: string, words: string[], options: Printed) => {
      const title = checkedNote(words.join(' ')).trim();
      return edit(id, options, (thread) => ({ ...thread, title }));
    });

  for (const kind of NOTE_KINDS) {
    command(kind, `add ${kind === 'outcome' ? 'an' : 'a'} ${kind} to a thread`)
      .argument('<text...>')
      .action((id: string, words: string[], options: Printed) => {
        const text = checkedNote(words.join(' '));
        if (text.trim() === '') throw new UserError(`The ${kind} is empty.`, 'Give its text after the id.');
        return edit(id, options, (thread) => ({
          ...used(thread),
          summaries: [...thread.summaries, { ts: isoTime(), kind, text }],
        }));
      });
  }

  command('incident', 'note something that went wrong')
    .requiredOption('--issue <text>', 'what happened, such as session-not-found', checkedNote)
    .option('--resolution <text>', 'what was done about it', checkedNote, '')
    .option('--outcome <text>', 'how it ended, such as recovered or lost-context', checkedNote)
    .action((id: string, options: Printed & { issue: string; resolution: string; outcome?: string }) => {
      const { issue, resolution, outcome = null } = options;
      const incident = { ts: isoTime(), issue, resolution, outcome };
      return edit(id, options, (thread) => ({ ...used(thread), incidents: [...thread.incidents, incident] }));
    });

  command('tag', 'add and remove tags')
    .option('--add <list>', 'separated by commas', tagList, [])
    .option('--remove <list>', 'separated by commas', tagList, [])
    .action((id: string, options: Printed & { add: string[]; remove: string[] }) => {
      const { add, remove } = options;
      if (add.length + remove.length === 0) throw new UserError('No tag is named.', 'Use --add=a,b or --remove=c.');
      const retagged = (tags: string[]): string[] =>
        [...new Set([...tags, ...add])].filter((tag) => !remove.includes(tag));
      return edit(id, options, (thread) => ({ ...thread, tags: retagged(thread.tags) }));
    });

  command('status', 'mark a thread active, resolved or archived')
    .addArgument(new Argument('<status>').choices(STATUSES))
    .action((id: string, status: Thread['status'], options: Printed) =>
      edit(id, options, (thread) => ({ ...used(thread), status })),
    );

  command('fallback', 'say how a thread resumes: auto-resume, ask or new')
    .addArgument(new Argument('<strategy>').choices(STRATEGIES))
    .action((id: string, fallbackStrategy: Strategy, options: Printed) =>
      edit(id, options, (thread) => ({ ...thread, fallbackStrategy })),
    );

  threads
    .command('remove <id>')
    .alias('delete')
    .description('forget a thread and its notes; its turns stay in the log')
    .action(async (id: string) => {
      const { threadId } = await requireKnownThread(id);
      await removeThread(threadId);
      printNotice(`Removed thread ${threadId}.`);
    });
}
