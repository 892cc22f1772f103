// A stand-in for the Codex program, for streams that the real one cannot be made to print.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDead } from '../../src/system/process.ts';
import { put } from './scratch.ts';

export const THREAD = '019a0000-0000-7000-8000-0000000000aa';
export const started = (thread_id = THREAD) => ({ type: 'thread.started', thread_id });
export const said = (text, rest = {}) => ({ type: 'item.completed', item: { type: 'agent_message', text, ...rest } });
export const completed = { type: 'turn.completed', usage: { input_tokens: 7, output_tokens: 2 } };
export const failed = (message) => ({ type: 'turn.failed', error: { message } });

const PROGRAM = `#!/usr/bin/env node
const fs = require('node:fs');
const args = process.argv.slice(2);
if (args[0] !== 'exec') process.exit(1);
fs.appendFileSync(__dirname + '/calls', JSON.stringify({ args, prompt: fs.readFileSync(0, 'utf8') }) + '\\n');
(async () => {
  for (const step of JSON.parse(fs.readFileSync(__dirname + '/steps', 'utf8'))) {
    if (step.type) console.log(JSON.stringify(step));
    if (step.stderr) console.error(step.stderr);
    if (step.ignoreSigint) process.on('SIGINT', () => {});
    if (step.grandchild) require('node:child_process').spawn('sh', ['-c', 'trap "" INT; sleep 600']);
    // It ends by SIGPIPE once nobody reads.
    if (step.escapee) require('node:child_process').spawn('sh', ['-c', 'while sleep 1; do echo >&2; done'], { detached: true, stdio: 'inherit' });
    if (step.sleep) await new Promise((resolve) => setTimeout(resolve, step.sleep));
  }
  process.exit(0);
})();
`;

/** A step is an event to print, or one of `stderr`, `sleep`, `grandchild`, `escapee` and `ignoreSigint`. */
export function addFakeCodex(world, steps = [started(), said('fine'), completed]) {
  const folder = join(world.root, 'fake');
  put(join(folder, 'package.json'), {});
  world.env.CODEX_BIN = put(join(folder, 'codex'), PROGRAM, { mode: 0o755 });
  const play = (next) => put(join(folder, 'steps'), next);
  play(steps);
  const log = join(folder, 'calls');
  const calls = () =>
    existsSync(log)
      ? readFileSync(log, 'utf8')
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line))
      : [];
  return { play, calls, lastArgs: () => calls().at(-1).args.join(' ') };
}

/** The command lines of the live processes that an agent of this scratch machine is or started. Linux only. */
export function agentProcesses(world) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const env = readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0');
        const isOurs =
          env.includes(`HOME=${world.home}`) && env.includes('TANDEM_TURN=1') && !isDead({ pid: Number(pid) });
        return isOurs ? readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim() : [];
      } catch {
        return [];
      }
    });
}
