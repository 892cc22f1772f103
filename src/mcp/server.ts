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
import { type CallContext, listing, type Tool } from './tool.ts';

export interface ServerDefinition {
  name: string;
  instructions: string;
  tools: Tool[];
}

async function call(tool: Tool, input: unknown, context: CallContext): Promise<CallToolResult> {
  try {
    const { data, text = JSON.stringify(data), isError } = await tool.call(input, context);
    return { content: [{ type: 'text', text }], structuredContent: data, isError };
  } catch (error) {
    const text = error instanceof UserError ? `${NOT_RUN} ${describeError(error)}` : describeError(error);
    return { content: [{ type: 'text', text }], isError: true };
  }
}

/** Serves until the host closes the pipe or sends a signal, then ends the running calls and exits. */
export async function serve({ name, instructions, tools }: ServerDefinition): Promise<void> {
  const server = new Server({ name, version: VERSION }, { capabilities: { tools: {} }, instructions });
  const running = new Set<Promise<unknown>>();
  const project = process.env.CLAUDE_PROJECT_DIR || process.cwd();

  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: tools.map(listing) }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal, sendNotification }) => {
    const tool = tools.find((tool) => tool.name === params.name);
    if (!tool) throw new McpError(ErrorCode.InvalidParams, `There is no tool "${params.name}".`);
    const { progressToken, threadId, 'claudecode/toolUseId': toolUseId } = params._meta ?? {};
    let steps = 0;
    const progress = (message: string): void => {
      if (progressToken === undefined) return;
      const params = { progressToken, progress: ++steps, message };
      // A host that has gone wants no more progress.
      sendNotification({ method: 'notifications/progress', params }).catch(() => {});
    };
    const caller = {
      kind: 'model' as const,
      project,
      tool: `mcp__${name}__${tool.name}`,
      toolUseId: typeof toolUseId === 'string' ? toolUseId : undefined,
    };
    const codexThreadId = typeof threadId === 'string' ? threadId : undefined;
    const reply = call(tool, params.arguments ?? {}, { signal, progress, caller, codexThreadId });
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
