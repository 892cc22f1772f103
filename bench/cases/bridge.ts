import { addCodex } from '../../test/support/hosts.ts';
import { connectBridge } from '../../test/support/mcp-client.ts';
import { repoPath } from '../../test/support/scratch.ts';
import { bareNode, cpuRatio, type Figure, median, wallMs } from '../measure.ts';

const TURNS = 41;

const HANDSHAKE = [
  {
    id: 1,
    method: 'initialize',
    params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'bench', version: '0' } },
  },
  { method: 'notifications/initialized' },
  { id: 2, method: 'tools/list' },
];

export default async function bridge(scratch): Promise<Figure[]> {
  const codex = await addCodex(scratch, { viaNpm: true });
  const server = await connectBridge(scratch);
  const bare = (): Promise<unknown> =>
    codex.run(['exec', '--json', '--skip-git-repo-check', '-s', 'read-only', '-'], { input: 'ping', reject: true });
  const ratios: number[] = [];
  for (let turn = 0; turn <= TURNS; turn++) {
    ratios.push((await wallMs(() => server.call('codex', { prompt: 'ping' }))) / (await wallMs(bare)));
  }

  const handshake = {
    command: [process.execPath, repoPath('dist', 'tandem.js'), 'mcp'],
    env: scratch.env,
    input: HANDSHAKE.map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`).join(''),
  };
  return [
    {
      work: 'a turn through a running server',
      against: 'bare `codex exec`',
      value: median(ratios.slice(1)),
      target: 1,
      unit: '× wall',
    },
    {
      work: 'the MCP handshake and tool list',
      against: '`node -e 0`',
      value: await cpuRatio(handshake, bareNode(scratch.env), 15),
      target: 5,
      unit: '× CPU',
    },
  ];
}
