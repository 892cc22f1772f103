// What a thread was about, and whether it mentions some words.

import type { ThreadTexts } from '../../agents/history.ts';
import { agents } from '../../agents/registry.ts';
import { describeError } from '../../system/errors.ts';
import { oneLine, truncate } from '../../system/text.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { withoutFraming } from '../../threads/framing.ts';
import type { Thread } from '../../threads/thread.ts';

const BRIEF_CHARS = 200;
/** A command such as `/clear` or `/model opus` is what many sessions begin with, and not what they are about. */
const isSetupCommand = (prompt: string): boolean => /^\/([\w:-]+$|(model|effort|resume|add-dir)\s)/.test(prompt);

/** Upper case makes one of "ß" and "ss", and of the two Greek sigmas. */
const folded = (text: string): string => text.normalize('NFKC').toUpperCase();

export const inBrief = (text: string): string => truncate(oneLine(text.trim().slice(0, 20 * BRIEF_CHARS)), BRIEF_CHARS);

function writtenAbout({ title, tags, summaries, incidents }: Thread): string {
  const notes = summaries.map(({ kind, text }) => `${kind} ${text}`);
  const troubles = incidents.map(({ issue, resolution }) => `${issue} ${resolution}`);
  return [title, ...tags, ...notes, ...troubles].join('\n');
}

export class TextReader {
  /** One sentence for each thread whose history could not be read. */
  readonly problems = new Set<string>();

  private constructor(private readonly texts: Record<AgentName, ThreadTexts>) {}

  static async open(): Promise<TextReader> {
    return new TextReader({ codex: await agents.codex.threads.texts(), claude: await agents.claude.threads.texts() });
  }

  /** A damaged history hides no other thread. */
  read<T>({ threadId, agent }: Pick<Thread, 'threadId' | 'agent'>, work: (texts: ThreadTexts) => T): T | undefined {
    try {
      return work(this.texts[agent === 'claude' ? agent : 'codex']);
    } catch (error) {
      this.problems.add(`The history of thread ${threadId} could not be read: ${describeError(error)}`);
      return undefined;
    }
  }

  /** The user's own title, else the agent's, else the first prompt. */
  about(thread: Pick<Thread, 'threadId' | 'agent' | 'title'>): string | null {
    let about = thread.title || this.read(thread, (texts) => texts.title(thread.threadId));
    const take = (prompt: string): boolean => {
      const said = withoutFraming(prompt).trim();
      const isTelling = said !== '' && !isSetupCommand(said);
      if (isTelling || !about) about = said;
      return isTelling;
    };
    if (!about) this.read(thread, (texts) => texts.somePrompt(thread.threadId, take));
    return about ? inBrief(about) : null;
  }

  /** Whether each word is in its titles, its notes or one of its prompts. */
  mentions(thread: Thread, words: string[]): boolean {
    const { threadId } = thread;
    let missing = words.flatMap((word) => folded(word).split(/\s+/));
    const completes = (text: string): boolean => {
      const searched = folded(text);
      missing = missing.filter((word) => !searched.includes(word));
      return missing.length === 0;
    };
    const inHistory = (texts: ThreadTexts): boolean =>
      texts.somePrompt(threadId, (prompt) => completes(withoutFraming(prompt))) ||
      completes(texts.title(threadId) ?? '');
    return completes(writtenAbout(thread)) || this.read(thread, inHistory) === true;
  }
}
