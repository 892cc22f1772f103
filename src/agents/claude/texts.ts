import { basename } from 'node:path';
import { listFilesUnder } from '../../system/files.ts';
import { groupBy } from '../../system/groups.ts';
import { forEachJsonLine, parseLine } from '../../system/lines.ts';
import { asText, asTime, type Fields, fieldsOf } from '../fields.ts';
import type { Exchange, ThreadTexts } from '../texts.ts';
import { claudeHistory } from './history.ts';
import { blocksIn, headOf, isUnused, toEntry } from './transcript/lines.ts';
import { isTypedPrompt } from './transcript-records.ts';

const EDITING_TOOLS = new Set<unknown>(['Edit', 'MultiEdit', 'Write', 'NotebookEdit']);
/** What Claude Code and the editors add to a prompt, and what a `!` command printed. */
const INJECTED = /<(system-reminder|ide_\w+|command-message|bash-stdout|bash-stderr)>[\s\S]*?<\/\1>/g;
const WRAPPER = /<\/?(command-name|command-args|bash-input)>/g;

// These tell from the start of a line whether it is worth parsing. A quote in a message's own text is escaped.
const isTitle = (head: string): boolean => /"type":"(custom|ai)-title"/.test(head);
const mayBeSaid = (head: string): boolean => !isUnused(head) && !head.includes('"tool_use_id":"');
const mayBePrompt = (head: string): boolean => mayBeSaid(head) && !/"role":"assistant"|"type":"progress"/.test(head);

/** Whether `visit` returned true, which ends the reading. */
function someRecord(paths: string[], wants: (head: string) => boolean, visit: (record: Fields) => unknown): boolean {
  let isFound = false;
  const visitLine = (line: Buffer): 'stop' | undefined => {
    const record = wants(headOf(line)) ? parseLine(line) : undefined;
    isFound = record !== undefined && visit(record) === true;
    return isFound ? 'stop' : undefined;
  };
  for (const path of paths) if (!isFound) forEachJsonLine(path, visitLine);
  return isFound;
}

function textIn(record: Fields): string {
  const texts = blocksIn(record).flatMap(({ text }) => asText(text) ?? []);
  return asText(fieldsOf(record.message).content) ?? texts.join('\n');
}

/** As it was typed. Undefined for all else that Claude Code files as the user's. */
function promptIn(record: Fields): string | undefined {
  const { type, isMeta, isCompactSummary, isSidechain, attachment } = record;
  const queued = asText(fieldsOf(attachment).prompt);
  if ((type !== 'user' && !queued) || isMeta || isCompactSummary || isSidechain) return undefined;
  const text = (queued ?? textIn(record)).replace(INJECTED, '').trim();
  if (!isTypedPrompt(text)) return undefined;
  return (text.startsWith('<') ? text.replace(WRAPPER, '').trim() : text) || undefined;
}

function titleIn(paths: string[]): string | undefined {
  let custom: string | undefined;
  let generated: string | undefined;
  someRecord(paths, isTitle, ({ customTitle, aiTitle }) => {
    custom = asText(customTitle) ?? custom;
    generated = asText(aiTitle) ?? generated;
  });
  return custom || generated;
}

function exchangesIn(paths: string[]): Exchange[] {
  const exchanges: Exchange[] = [];
  someRecord(paths, mayBeSaid, (record) => {
    const prompt = record.type === 'user' ? promptIn(record) : undefined;
    const turnId = asText(record.promptId ?? record.uuid);
    const open = exchanges.at(-1);
    if (prompt && (!open || turnId !== open.turnId))
      exchanges.push({ turnId, time: asTime(record.timestamp) ?? 0, prompt, files: [] });
    if (!open || record.type !== 'assistant' || record.isSidechain) return;
    open.answer = textIn(record) || open.answer;
    const edits = blocksIn(record).flatMap(({ name, input }) => (EDITING_TOOLS.has(name) ? [fieldsOf(input)] : []));
    open.files.push(...edits.flatMap((input) => asText(input.file_path ?? input.notebook_path) ?? []));
  });
  return exchanges;
}

function toolUseIdsIn(paths: string[]): Set<string> {
  const ids = new Set<string>();
  const subagents = paths.flatMap((path) => listFilesUnder(path.replace(/\.jsonl$/, '/subagents'), () => {}));
  someRecord([...paths, ...subagents], mayBeSaid, (record) => {
    for (const { type, id } of blocksIn(toEntry(record).fields)) if (type === 'tool_use') ids.add(String(id));
  });
  return ids;
}

export function claudeTexts(): ThreadTexts {
  const transcripts = groupBy(
    claudeHistory.listFiles(() => {}),
    (path) => basename(path, '.jsonl'),
  );
  const pathsOf = (threadId: string): string[] => transcripts.get(threadId) ?? [];
  return {
    title: (threadId) => titleIn(pathsOf(threadId)),
    somePrompt: (threadId, test) =>
      someRecord(pathsOf(threadId), mayBePrompt, (record) => {
        const prompt = promptIn(record);
        return prompt !== undefined && test(prompt);
      }),
    exchanges: (threadId) => exchangesIn(pathsOf(threadId)),
    toolUseIds: (threadId) => toolUseIdsIn(pathsOf(threadId)),
  };
}
