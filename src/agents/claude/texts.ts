import { basename, relative } from 'node:path';
import { isInside, listFilesUnder } from '../../system/files.ts';
import { groupBy } from '../../system/groups.ts';
import { forEachJsonLine, parseLine } from '../../system/lines.ts';
import type { Activity } from '../agent.ts';
import { answerIn } from '../answers.ts';
import { asText, asTime, type Fields, fieldsOf, textsIn } from '../fields.ts';
import type { Exchange, ThreadTexts, ToolCall } from '../history.ts';
import { claudeHistory } from './history.ts';
import { messageReader } from './messages.ts';
import { isShellTool, textOf } from './tool-call.ts';
import {
  blocksIn,
  type EntryVisitor,
  forEachEntry,
  headOf,
  isSynthetic,
  isTypedPrompt,
  isUnused,
} from './transcript/records.ts';
import { resultBytes } from './transcript/tools.ts';

const EDITING_TOOLS = new Set<unknown>(['Edit', 'MultiEdit', 'Write', 'NotebookEdit']);
/** What Claude Code and the editors add to a prompt, and what a `!` command printed. */
const INJECTED = /<(system-reminder|ide_\w+|command-message|bash-stdout|bash-stderr)>[\s\S]*?<\/\1>/g;
const WRAPPER = /<\/?(command-name|command-args|bash-input)>/g;
const STARTED = /in (?:the )?background (?:with |\()ID: (\w+)/;
/** That notice is short, and a result that is not parsed is searched no further. */
const STARTED_BYTES = 200;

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

/** A prompt that is sent while Claude works is filed in the queue, and once more if the running turn takes it. */
function contentOf({ type, message, attachment, content }: Fields): unknown {
  if (type === 'queue-operation') return content;
  return type === 'user' ? fieldsOf(message).content : fieldsOf(attachment).prompt;
}

/** As it was typed, without its images and documents. Undefined for all else that Claude Code files as the user's. */
function promptIn(record: Fields): string | undefined {
  if (record.isMeta || record.isCompactSummary || record.isSidechain) return undefined;
  const texts = textsIn(contentOf(record)).flatMap((text) => text.replace(INJECTED, '').trim() || []);
  const text = texts.filter(isTypedPrompt).join('\n');
  return (text.startsWith('<') ? text.replace(WRAPPER, '').trim() : text) || undefined;
}

function exchangesIn(paths: string[]): Exchange[] {
  const exchanges: (Exchange & { activity: Activity[] })[] = [];
  const readMessage = messageReader();
  someRecord(paths, mayBeSaid, (record) => {
    const prompt = record.type === 'user' ? promptIn(record) : undefined;
    const turnId = asText(record.promptId ?? record.uuid);
    const open = exchanges.at(-1);
    if (prompt && (!open || turnId !== open.turnId))
      exchanges.push({ turnId, time: asTime(record.timestamp) ?? 0, prompt, files: [], activity: [] });
    if (!open || record.type !== 'assistant' || record.isSidechain) return;
    const message = fieldsOf(record.message);
    open.activity.push(...readMessage('assistant', message).filter((event) => event.type === 'message'));
    if (isSynthetic(message)) open.answer = textOf(message.content);
    const edits = blocksIn(record).flatMap(({ name, input }) => (EDITING_TOOLS.has(name) ? [fieldsOf(input)] : []));
    open.files.push(...edits.flatMap((input) => asText(input.file_path ?? input.notebook_path) ?? []));
  });
  // An API error stands in for a missing answer.
  return exchanges.map(({ activity, answer, ...exchange }) => ({ ...exchange, answer: answerIn(activity) || answer }));
}

const withSubagents = (paths: string[]): string[] => [
  ...paths,
  ...paths
    .flatMap((path) => listFilesUnder(path.replace(/\.jsonl$/, '/subagents'), () => {}))
    .filter((path) => path.endsWith('.jsonl')),
];

function toCall({ name, input }: Fields, cwd = ''): Omit<ToolCall, 'contextId' | 'time'> {
  const { command, file_path: path, offset, limit, task_id: task, bash_id: shell } = fieldsOf(input);
  const file = name === 'Read' ? asText(path) : undefined;
  return {
    tool: String(name),
    script: isShellTool(name) ? asText(command) : undefined,
    read: file
      ? { file: cwd && isInside(file, cwd) ? relative(cwd, file) : file, part: `${offset} ${limit}` }
      : undefined,
    bytes: 0,
    polled: name === 'BashOutput' || name === 'TaskOutput' ? (asText(task ?? shell) ?? '') : undefined,
  };
}

/** By id, since older versions repeat a subagent's calls in its parent's file. */
function callsIn(paths: string[], threadId: string): Map<string, ToolCall> {
  const calls = new Map<string, ToolCall>();
  const answer = (id: unknown, bytes: number, text = ''): void => {
    const call = calls.get(String(id));
    if (call) Object.assign(call, { bytes, started: STARTED.exec(text)?.[1] });
  };
  const visitor: EntryVisitor = {
    takeResult({ toolUseId, bytes, start }, line) {
      answer(toolUseId, bytes, line.toString('latin1', start, start + STARTED_BYTES));
      return true;
    },
    takeEntry({ fields, agentId: contextId = threadId }) {
      for (const block of blocksIn(fields)) {
        if (block.type === 'tool_result') answer(block.tool_use_id, resultBytes(block), textOf(block.content));
        if (block.type !== 'tool_use' || calls.has(String(block.id))) continue;
        calls.set(String(block.id), {
          contextId,
          time: asTime(fields.timestamp) ?? 0,
          ...toCall(block, asText(fields.cwd)),
        });
      }
    },
  };
  for (const path of withSubagents(paths)) forEachEntry(path, visitor);
  return calls;
}

export function claudeTexts(): ThreadTexts {
  const transcripts = groupBy(
    claudeHistory.listFiles(() => {}),
    (path) => basename(path, '.jsonl'),
  );
  const pathsOf = (threadId: string): string[] => transcripts.get(threadId) ?? [];
  // A search that no prompt satisfies asks for the title next, so it is noted on the way.
  const titles = new Map<string, string | undefined>();
  function scan(threadId: string, test?: (prompt: string) => boolean): boolean {
    let custom: string | undefined;
    let generated: string | undefined;
    const wants = (head: string): boolean => isTitle(head) || (test !== undefined && mayBePrompt(head));
    const isFound = someRecord(pathsOf(threadId), wants, (record) => {
      custom = asText(record.customTitle) ?? custom;
      generated = asText(record.aiTitle) ?? generated;
      const prompt = promptIn(record);
      return prompt !== undefined && test?.(prompt);
    });
    if (!isFound) titles.set(threadId, custom || generated);
    return isFound;
  }
  return {
    title(threadId) {
      if (!titles.has(threadId)) scan(threadId);
      return titles.get(threadId);
    },
    somePrompt: scan,
    exchanges: (threadId) => exchangesIn(pathsOf(threadId)),
    calls: (threadId) => [...callsIn(pathsOf(threadId), threadId).values()].sort((a, b) => a.time - b.time),
    toolUseIds: (threadId) => new Set(callsIn(pathsOf(threadId), threadId).keys()),
  };
}
