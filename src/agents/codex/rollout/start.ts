// What a session loads before its first response, by name and size.

import { parseLine } from '../../../system/lines.ts';
import { addToStart, type ModelContext } from '../../context.ts';
import { asName, asText, bytesOf, type Fields, fieldsOf, listOf } from '../../fields.ts';
import { MESSAGE, type RolloutRecord } from './records.ts';
import { entriesIn, listingInWorld } from './skills.ts';

/** Versions that list descriptions shorten them, unmarked, to fit a budget. Assumed: no model's is smaller than this. */
const SMALLEST_BUDGET = 8000;
const ABOUT_SUBAGENTS = Buffer.from('"multi_agent.');

function noteWorld(context: ModelContext, payload: Fields): void {
  if (context.start?.some(({ kind }) => kind === 'skill' || kind === 'instructions')) return;
  const bytes = bytesOf(fieldsOf(fieldsOf(payload.state).agents_md).text);
  if (bytes > 0) addToStart(context, 'instructions', 'AGENTS.md', bytes);
  const listing = listingInWorld(payload);
  let rest = bytesOf(listing);
  for (const { name, line } of entriesIn(listing)) {
    const mayBeCut = listing.length > SMALLEST_BUDGET && !line.startsWith(`- ${name}: (file: `);
    addToStart(context, mayBeCut ? 'cutSkill' : 'skill', name, bytesOf(line) + 1);
    rest -= bytesOf(line) + 1;
  }
  addToStart(context, 'skill', '', rest);
}

function noteTools(context: ModelContext, { tools }: Fields): void {
  for (const tool of listOf(tools).map(fieldsOf)) {
    const bytes = bytesOf(JSON.stringify(tool));
    if (tool.name === 'collaboration') addToStart(context, 'subagents', '', bytes);
    else addToStart(context, 'tool', asName(tool.name) ?? '', bytes);
  }
}

function noteMessage(context: ModelContext, line: Buffer): void {
  if (!line.includes(ABOUT_SUBAGENTS)) return;
  const { content, internal_chat_message_metadata_passthrough: about } = fieldsOf(parseLine(line)?.payload);
  for (const [index, label] of listOf(fieldsOf(about).content_item_kinds).entries()) {
    if (asText(label)?.startsWith('multi_agent.'))
      addToStart(context, 'subagents', '', bytesOf(fieldsOf(listOf(content)[index]).text));
  }
}

const TOOLS = 'response_item/additional_tools';

/** These are large, so they are parsed only until the session has made a request. */
export const START_RECORDS = ['world_state', TOOLS];

export function noteStart(context: ModelContext, { kind, payload, line }: RolloutRecord): void {
  if (kind === 'session_meta') addToStart(context, 'system', '', bytesOf(fieldsOf(payload.base_instructions).text));
  if (kind === 'world_state') noteWorld(context, payload);
  if (kind === TOOLS) noteTools(context, payload);
  if (kind === MESSAGE) noteMessage(context, line);
}
