// One `codex app-server` process, which speaks JSON-RPC on its standard streams.

import * as z from 'zod/mini';
import { VERSION } from '../../system/package.ts';
import { SECOND_MS } from '../../system/time.ts';
import { parseJsonAs, validate } from '../../system/validate.ts';
import type { Launch } from '../agent.ts';
import { CODEX, startProgram, versionIn } from '../program.ts';

/** Codex takes 2 s to end a command that is still running. */
const EXIT_TIMEOUT_MS = 2500;

const messageSchema = z.object({
  id: z.optional(z.union([z.number(), z.string()])),
  method: z.optional(z.string()),
  params: z.optional(z.unknown()),
  result: z.optional(z.unknown()),
  error: z.optional(z.object({ message: z.string() })),
});

/** Nobody is there to approve or answer anything, so each kind of request is declined in the form that it takes. */
export const DECLINES: Record<string, object> = {
  'item/commandExecution/requestApproval': { decision: 'decline' },
  'item/fileChange/requestApproval': { decision: 'decline' },
  'item/permissions/requestApproval': { permissions: {}, scope: 'turn' },
  'item/tool/requestUserInput': { answers: {} },
  'mcpServer/elicitation/request': { action: 'decline', content: null, _meta: null },
};

/** The server refused a request, or exited before it answered. */
export class ServerError extends Error {}

export interface AppServer {
  pid: number;
  /** Settles once the process has exited, with the end of its standard error. */
  ended: Promise<string>;
  /** Does the protocol's handshake, and returns Codex's version. */
  initialize: () => Promise<string>;
  request: <T>(method: string, params: object | undefined, schema: z.ZodMiniType<T>) => Promise<T>;
  /** Closes stdin, on which Codex stops its commands and ends the turn in its history. It is killed if it takes too long. */
  close: () => Promise<string>;
}

export async function startAppServer(
  { cwd, env }: Pick<Launch, 'cwd' | 'env'>,
  onNotification: (method: string, params: unknown) => void = () => {},
): Promise<AppServer> {
  const waiting = new Map<unknown, (reply: z.infer<typeof messageSchema>) => void>();
  const send = (message: object): unknown => group.stdin.write(`${JSON.stringify(message)}\n`);

  const group = await startProgram(CODEX, { args: ['app-server'], cwd, env }, (line) => {
    const message = parseJsonAs(messageSchema, line);
    if (!message) return;
    const { id, method, params } = message;
    if (method === undefined) waiting.get(id)?.(message);
    else if (id === undefined) onNotification(method, params);
    else if (Object.hasOwn(DECLINES, method)) send({ id, result: DECLINES[method] });
    else send({ id, error: { code: -32601, message: 'Tandem does not answer this request.' } });
  });

  const request: AppServer['request'] = async (method, params, schema) => {
    const id = waiting.size + 1;
    const answered = new Promise<z.infer<typeof messageSchema>>((resolve) => waiting.set(id, resolve));
    send({ id, method, params });
    const reply = await Promise.race([answered, group.ended]);
    if (typeof reply === 'string') throw new ServerError('');
    if (reply.error) throw new ServerError(reply.error.message);
    return validate(
      schema,
      reply.result,
      `Codex's answer to ${method}`,
      'Update Tandem, or use a Codex that it supports.',
    );
  };

  return {
    pid: group.pid,
    ended: group.ended,
    request,
    async initialize() {
      // The opt-in is for `excludeTurns` and `thread/settings/update`.
      const hello = { clientInfo: { name: 'tandem', version: VERSION }, capabilities: { experimentalApi: true } };
      const { userAgent } = await request('initialize', hello, z.object({ userAgent: z.string() }));
      send({ method: 'initialized' });
      return versionIn(userAgent) ?? '0';
    },
    close() {
      group.stdin.end();
      const timer = setTimeout(group.stop, EXIT_TIMEOUT_MS);
      return group.ended.finally(() => clearTimeout(timer));
    },
  };
}

/** Runs some requests on an app server of their own, which is closed after 30 s at the latest. */
export async function withAppServer<T>(
  cwd: string,
  work: (server: AppServer, version: string) => Promise<T>,
): Promise<T> {
  const server = await startAppServer({ cwd });
  const timer = setTimeout(server.close, 30 * SECOND_MS);
  try {
    return await work(server, await server.initialize());
  } finally {
    clearTimeout(timer);
    await server.close();
  }
}
