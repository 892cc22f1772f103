// A stdio MCP server for any list of tools.

import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
} from '@modelcontextprotocol/sdk/types.js';
import { NOT_RUN } from '../agents/agent.ts';
import { describeError, UserError } from '../system/errors.ts';
import { sweep } from '../system/home.ts';
import { VERSION } from '../system/package.ts';
import { terminationSignal } from '../system/process.ts';
import { CODEX_STATE, callerFolder, callMetaSchema } from './caller-folder.ts';
import { type CallContext, listing, type Tool } from './tool.ts';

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
    const data = reply.data.cwd || reply.data.workspace ? reply.data : { ...reply.data, callerCwd: folder };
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
