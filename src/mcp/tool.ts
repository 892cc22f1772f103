import type { Tool as ListedTool } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod/mini';
import type { Caller } from '../runner/request.ts';
import { UserError } from '../system/errors.ts';
import { validate } from '../system/validate.ts';

/** Replies are bounded below this, so Claude Code need not move one to a file. */
const MAX_REPLY_CHARS = 200_000;

export interface CallContext {
  /** Aborts when the host cancels the call or goes away. */
  signal: AbortSignal;
  progress: (message: string) => void;
  /** Goes into the request of any turn that the call runs. */
  caller: Extract<Caller, { kind: 'model' }>;
  /** The calling thread, which only Codex names. */
  codexThreadId?: string;
}

export interface Reply {
  data: object;
  /** For clients that show no structured data. Of an error, Claude Code shows only this. */
  text?: string;
  isError?: boolean;
}

export interface Tool {
  name: string;
  description: string;
  input: z.ZodMiniObject;
  /** Arguments that work but are left out of the listing, which users pay for in context. */
  unlisted?: string[];
  /** The values of `action` to list, where the others work too but are another tool's to offer. */
  listedActions?: string[];
  isReadOnly?: boolean;
  /** Its replies are far from the size at which Claude Code moves one to a file. */
  repliesBriefly?: boolean;
  call: (input: unknown, context: CallContext) => Promise<Reply>;
}

interface ToolDefinition<Shape extends z.core.$ZodLooseShape> extends Omit<Tool, 'input' | 'call'> {
  input: Shape;
  run: (input: Input<Shape>, context: CallContext) => Promise<Reply>;
}

/** Hosts do not check arguments, and a misspelt one that was passed over could run a turn with the wrong rights. */
export function defineTool<Shape extends z.core.$ZodLooseShape>({ run, input, ...rest }: ToolDefinition<Shape>): Tool {
  const schema = z.strictObject(input);
  const given = (value: unknown): object =>
    Object.fromEntries(Object.entries(value ?? {}).filter(([, v]) => v !== null));
  return {
    ...rest,
    input: schema,
    call: (value, context) => run(validate(schema, given(value), 'The call', 'Correct it and call again.'), context),
  };
}

/** The checked input of a tool with these arguments. */
export type Input<Shape extends z.core.$ZodLooseShape> = z.output<z.ZodMiniObject<Shape, z.core.$strict>>;

/** For an argument that only some of a tool's actions need. */
export function required<T>(value: T | undefined, name: string, action: string): T {
  if (value !== undefined) return value;
  throw new UserError(`The action "${action}" needs "${name}".`, 'Add it and call again.');
}

export function described<Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema {
  return z.clone(schema).check(z.describe(description));
}

/** Bounds and patterns are enforced, but not worth their tokens in the listing. */
const LISTED_KEYWORDS = ['type', 'enum', 'description', 'items'];

function brief(schema: unknown): object {
  const entries = Object.entries(schema ?? {}).filter(([keyword]) => LISTED_KEYWORDS.includes(keyword));
  return Object.fromEntries(entries.map(([keyword, value]) => [keyword, keyword === 'items' ? brief(value) : value]));
}

export function listing(tool: Tool): ListedTool {
  const { name, description, input, unlisted = [], listedActions, isReadOnly, repliesBriefly } = tool;
  const { properties = {}, required } = z.toJSONSchema(input, { io: 'input' });
  if (listedActions) properties.action = { type: 'string', enum: listedActions };
  const listed = Object.entries(properties).filter(([argument]) => !unlisted.includes(argument));
  return {
    name,
    description,
    inputSchema: {
      type: 'object',
      properties: Object.fromEntries(listed.map(([name, schema]) => [name, brief(schema)])),
      required,
    },
    annotations: isReadOnly ? { readOnlyHint: true } : undefined,
    _meta: repliesBriefly ? undefined : { 'anthropic/maxResultSizeChars': MAX_REPLY_CHARS },
  };
}
