import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { repoPath } from './scratch.ts';

/** Starts `tandem mcp` in the scratch project and connects the SDK's client to it. */
export async function connectBridge(world, { args = ['mcp'], env = {}, cwd = world.project } = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [repoPath('dist', 'tandem.js'), ...args],
    cwd,
    // The SDK would add these from the test's own environment.
    env: { LOGNAME: '', SHELL: '', TERM: '', USER: '', ...world.env, ...env },
  });
  const client = new Client({ name: 'test', version: '0' });
  await client.connect(transport);
  world.cleanups.push(() => client.close());

  const raw = (name, input = {}, options?) => client.callTool({ name, arguments: input }, undefined, options);
  return {
    client,
    pid: transport.pid,
    raw,
    /** The structured reply of a call that must succeed. */
    async call(name, input?, options?) {
      const reply = await raw(name, input, options);
      if (reply.isError) throw new Error(reply.content[0].text);
      return reply.structuredContent;
    },
    /** The text of a call that must fail. */
    async error(name, input?) {
      const reply = await raw(name, input);
      if (!reply.isError) throw new Error(`${name} succeeded: ${JSON.stringify(reply.structuredContent)}`);
      return reply.content[0].text;
    },
  };
}
