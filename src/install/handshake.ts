import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ErrorCode, McpError } from '@modelcontextprotocol/sdk/types.js';
import { describeError } from '../system/errors.ts';
import { VERSION } from '../system/package.ts';
import { steadyNow } from '../system/time.ts';
import type { ServerEntry } from './planners/server.ts';

const timeout = 10_000;

export type Handshake = { elapsedMs: number; tools: string[] } | { failure: string; timedOut: boolean };

/** Starts a server as Claude Code would and asks for its tools. Being registered says nothing about starting. */
export async function shakeHands({ command = '', args, env }: ServerEntry, cwd?: string): Promise<Handshake> {
  const startedAt = steadyNow();
  const client = new Client({ name: 'tandem', version: VERSION });
  const environment = { ...(process.env as Record<string, string>), ...env };
  try {
    await client.connect(new StdioClientTransport({ command, args, cwd, env: environment, stderr: 'ignore' }), {
      timeout,
    });
    const { tools } = await client.listTools(undefined, { timeout });
    return { elapsedMs: steadyNow() - startedAt, tools: tools.map(({ name }) => name) };
  } catch (error) {
    return {
      failure: describeError(error),
      timedOut: error instanceof McpError && error.code === ErrorCode.RequestTimeout,
    };
  } finally {
    await client.close();
  }
}

/** Codex dropped `mcp-server` in 0.154. An older Codex still serves it, and that server is the user's to keep. */
export async function isDeadCodexServer(entry: ServerEntry, cwd?: string): Promise<boolean> {
  const words = [entry.command, ...(entry.args ?? [])].join(' ');
  // Only Claude Code fills in variables, so such an entry cannot be tried here.
  if (!/codex.* mcp-server\b/.test(words) || /\$\{/.test(JSON.stringify(entry))) return false;
  const handshake = await shakeHands(entry, cwd);
  // A timeout does not show that the server is dead: npx may still be downloading it.
  return 'failure' in handshake && !handshake.timedOut;
}
