// A stdio MCP server for any list of tools.

import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
} from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod/mini';
import { NOT_RUN } from '../agents/agent.ts';
import { agents } from '../agents/registry.ts';
import { describeError, UserError } from '../system/errors.ts';
import { sweep } from '../system/home.ts';
import { VERSION } from '../system/package.ts';
import { terminationSignal } from '../system/process.ts';
import { SECOND_MS } from '../system/time.ts';
import { lenient } from '../system/validate.ts';
import { type CallContext, listing, type Tool } from './tool.ts';

/** Codex names its folder with each call to a server that declares this capability. */
const CODEX_STATE = 'codex/sandbox-state-meta';

/** What hosts say of a call besides its arguments. */
const callMetaSchema = z.object({
  threadId: lenient(z.string()),
  'claudecode/toolUseId': lenient(z.string()),
  [CODEX_STATE]: lenient(z.object({ sandboxCwd: z.string() })),
});
export type CallMeta = z.infer<typeof callMetaSchema>;

function localPath(place = ''): string | undefined {
  if (place.startsWith('file:')) return fileURLToPath(place);
  return isAbsolute(place) ? place : undefined;
}

/** Claude Code's first root follows `EnterWorktree` and `/cd`, but not a shell's `cd`. It announces no change. */
async function firstRoot(server: Server, isClaudeCode: boolean): Promise<string | undefined> {
  if (!server.getClientCapabilities()?.roots) return undefined;
  try {
    const { roots } = await server.listRoots(undefined, { timeout: (isClaudeCode ? 30 : 2) * SECOND_MS });
    return localPath(roots[0]?.uri);
  } catch (error) {
    // Other clients may declare roots and never give any. For Claude Code, a guess could be the wrong checkout.
    if (!isClaudeCode) return undefined;
    throw new UserError(`Claude Code did not say which folder it is in (${describeError(error)}).`, 'Call again.');
  }
}

/**
 * Where the caller works at the time of a call: a host moves on while its servers stay in the folder they started in.
 * The folder also bounds where a model may write, so it comes from the host alone, never from a call's arguments.
 */
async function callerFolder(server: Server, meta: CallMeta): Promise<string> {
  const { 'claudecode/toolUseId': toolUseId, [CODEX_STATE]: codex } = meta;
  const named = localPath(codex?.sandboxCwd) ?? (await firstRoot(server, toolUseId !== undefined));
  const folder = named ?? (process.env.CLAUDE_PROJECT_DIR || process.cwd());
  return (toolUseId && (await agents.claude.sessions.subagentFolder(toolUseId, folder))) || folder;
}

export interface ServerDefinition {
  name: string;
  instructions: string;
  tools: Tool[];
}

/** A turn's reply names the folder that it ran in. Any other names the caller's. */
async function call(tool: Tool, input: unknown, findContext: () => Promise<CallContext>): Promise<CallToolResult> {
  let folder: string | undefined;
  try {
    const context = await findContext();
    folder = context.caller.project;
    const reply = await tool.call(input, context);
    const data: Record<string, unknown> = { ...reply.data };
    if (!data.cwd && !data.workspace) data.callerCwd = folder;
    const { text = JSON.stringify(data), isError } = reply;
    return { content: [{ type: 'text', text }], structuredContent: data, isError };
  } catch (error) {
    const cause = error instanceof UserError ? `${NOT_RUN} ${describeError(error)}` : describeError(error);
    return { content: [{ type: 'text', text: folder ? `${cause}\nCalled from: ${folder}` : cause }], isError: true };
  }
}

/** Serves until the host closes the pipe or sends a signal, then ends the running calls and exits. */
export async function serve({ name, instructions, tools }: ServerDefinition): Promise<void> {
  const capabilities = { tools: {}, experimental: { [CODEX_STATE]: {} } };
  const server = new Server({ name, version: VERSION }, { capabilities, instructions });
  const running = new Set<Promise<unknown>>();

  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: tools.map(listing) }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal, sendNotification }) => {
    const tool = tools.find((tool) => tool.name === params.name);
    if (!tool) throw new McpError(ErrorCode.InvalidParams, `There is no tool "${params.name}".`);
    const { progressToken } = params._meta ?? {};
    let steps = 0;
    const progress = (message: string): void => {
      if (progressToken === undefined) return;
      const params = { progressToken, progress: ++steps, message };
      // A host that has gone wants no more progress.
      sendNotification({ method: 'notifications/progress', params }).catch(() => {});
    };
    const reply = call(tool, params.arguments ?? {}, async () => {
      const meta = callMetaSchema.parse(params._meta ?? {});
      const { threadId: codexThreadId, 'claudecode/toolUseId': toolUseId } = meta;
      const project = await callerFolder(server, meta);
      const caller = { kind: 'model' as const, project, tool: `mcp__${name}__${tool.name}`, toolUseId };
      return { signal, progress, caller, codexThreadId };
    });
    running.add(reply);
    return reply.finally(() => {
      running.delete(reply);
      // A server can live for weeks.
      setImmediate(sweep);
    });
  });

  const hostGone = new Promise((resolve) => {
    terminationSignal().addEventListener('abort', resolve);
    process.stdin.once('end', resolve).once('close', resolve);
  });
  await server.connect(new StdioServerTransport());
  await hostGone;
  // Closing aborts each call's signal.
  await server.close();
  await Promise.all(running);
  process.stdin.destroy();
}
