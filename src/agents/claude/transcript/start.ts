// The names and sizes of what a session starts with, from the records before its first response.

import { addToStart, type ModelContext } from '../../context.ts';
import { asName, asText, bytesOf, type Fields, fieldsOf, listOf } from '../../fields.ts';
import { namesInListing } from './tools.ts';

/** A description is cut at this length whatever the budget, so an entry that long was not cut to fit. */
const LONGEST_DESCRIPTION = 1536;

/** A server is known by its name as the names of its tools spell it. */
const serverOf = (tool: unknown): string | undefined => asName(asText(tool)?.match(/^mcp__(.+?)__/)?.[1]);

const totalBytes = (texts: unknown): number => listOf(texts).reduce((sum: number, text) => sum + bytesOf(text), 0);

/** A description can span lines, so an entry ends where that of the next name begins. */
function noteSkills(context: ModelContext, listing: Fields): void {
  const names = namesInListing(listing) ?? [];
  const lines = (asText(listing.content) ?? '').split('\n');
  const entries: string[] = [];
  for (const line of lines) {
    const next = `- ${names[entries.length]}`;
    if (line === next || line.startsWith(`${next}: `)) entries.push(line);
    else if (entries.length > 0) entries.push(`${entries.pop()}\n${line}`);
  }
  const isExact = entries.length === names.length && names.length > 0;
  for (const [index, name] of names.entries()) {
    const entry = isExact ? (entries[index] ?? '') : '';
    const isCut = entry === `- ${name}` || (entry.endsWith('…') && entry.length < LONGEST_DESCRIPTION);
    addToStart(context, isCut ? 'cutSkill' : 'skill', name, entry ? bytesOf(entry) + 1 : 0);
  }
  if (!isExact) addToStart(context, 'skill', '', bytesOf(listing.content));
}

function noteInstructions(context: ModelContext, { files }: Fields): void {
  for (const { path, type, content } of listOf(files).map(fieldsOf)) {
    const scope = asName(type)?.toLowerCase() ?? 'other';
    const name = asName(`${scope}:${asText(path)?.split(/[\\/]/).at(-1)}`);
    addToStart(context, 'instructions', name ?? scope, bytesOf(content));
  }
}

function noteDeferredTools(context: ModelContext, { addedNames }: Fields): void {
  for (const tool of listOf(addedNames)) {
    const server = serverOf(tool);
    addToStart(context, server ? 'server' : 'tool', server ?? '', bytesOf(tool) + 1);
  }
}

function noteServerInstructions(context: ModelContext, { addedNames, addedBlocks }: Fields): void {
  for (const [index, server] of listOf(addedNames).entries()) {
    const name = asName(asText(server)?.replace(/[^\w-]/g, '_'));
    addToStart(context, 'server', name ?? '', bytesOf(listOf(addedBlocks)[index]));
  }
}

/** A side request, such as for a title, has a shape too, and no tools. */
function noteShape(context: ModelContext, { system, tools }: Fields): void {
  if (listOf(tools).length === 0 || context.start?.some(({ kind }) => kind === 'system')) return;
  addToStart(context, 'system', '', totalBytes(listOf(system).map((block) => fieldsOf(block).text)));
  for (const tool of listOf(tools).map(fieldsOf)) {
    if (tool.defer_loading) continue;
    const server = serverOf(tool.name);
    addToStart(context, server ? 'server' : 'tool', server ?? asName(tool.name) ?? '', bytesOf(JSON.stringify(tool)));
  }
}

const ATTACHMENTS = new Map<unknown, (context: ModelContext, attachment: Fields) => void>([
  ['skill_listing', noteSkills],
  ['instructions', noteInstructions],
  ['deferred_tools_delta', noteDeferredTools],
  ['mcp_instructions_delta', noteServerInstructions],
  ['agent_listing_delta', (context, { addedLines }) => addToStart(context, 'subagents', '', totalBytes(addedLines))],
  ['hook_success', (context, { content }) => addToStart(context, 'hooks', '', bytesOf(content))],
  ['hook_additional_context', (context, { content }) => addToStart(context, 'hooks', '', totalBytes(content))],
]);

const START_RECORD = new RegExp(
  `^\\{"type":"api-request-shape"|"attachment":\\{"type":"(?:${[...ATTACHMENTS.keys()].join('|')})"`,
);

/** These records are large and recur, so they are parsed only until the session has made a request. */
export const isStartRecord = (head: string): boolean => START_RECORD.test(head);

export function noteStart(context: ModelContext, { type, shape, attachment, agentId, isSidechain }: Fields): void {
  if (context.last || agentId !== undefined || isSidechain === true) return;
  if (type === 'api-request-shape') noteShape(context, fieldsOf(shape));
  else ATTACHMENTS.get(fieldsOf(attachment).type)?.(context, fieldsOf(attachment));
}
