// A stand-in for the Codex program, for streams that the real one cannot be made to print.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDead } from '../../src/system/process.ts';
import { put } from './scratch.ts';

export const THREAD = '019a0000-0000-7000-8000-0000000000aa';
const TURN = '019a0000-0000-7000-8000-0000000000bb';
const ids = { threadId: THREAD, turnId: TURN };
const turnEnd = (turn) => ({ method: 'turn/completed', params: { threadId: THREAD, turn: { id: TURN, ...turn } } });
export const item = (phase, item) => ({ method: `item/${phase}`, params: { ...ids, item } });

/** Answers the request for the thread, with `grant` in place of what was asked for, and waits for the prompt. */
export const started = (thread = THREAD, grant = {}) => ({ thread, grant });
export const said = (text, rest = {}) => item('completed', { type: 'agentMessage', text, ...rest });
export const retrying = (message) => ({ method: 'error', params: { ...ids, error: { message }, willRetry: true } });
export const completed = { ...turnEnd({ status: 'completed' }), usage: { inputTokens: 7, outputTokens: 2 } };
export const failed = (message, codexErrorInfo?) => turnEnd({ status: 'failed', error: { message, codexErrorInfo } });

const PROGRAM = `#!/usr/bin/env node
const fs = require('node:fs');
if (process.argv[2] !== 'app-server') process.exit(1);
const send = (message) => console.log(JSON.stringify(message));
const note = (fields) => fs.appendFileSync(__dirname + '/calls', JSON.stringify({ pid: process.pid, ...fields }) + '\\n');
const waiting = {};
const arrival = (name) => (waiting[name] ??= (() => { let resolve; return Object.assign(new Promise((r) => { resolve = r; }), { resolve }); })());
const steps = JSON.parse(fs.readFileSync(__dirname + '/steps', 'utf8'));
let isStubborn = false;
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method = '', params } = JSON.parse(line);
  const canned = steps.find((step) => step.answers === method);
  if (canned) send({ id, result: canned.result, error: canned.error });
  else if (method === 'initialize') send({ id, result: { userAgent: 'tandem/0.177.4' } });
  else if (method === 'config/read') send({ id, result: { layers: [] } });
  else if (/^thread.(start|resume)/.test(method)) note({ ...params, cwd: process.cwd() }), arrival('thread').resolve({ id, params });
  else if (method === 'turn/start') note({ prompt: params.input[0].text }), send({ id, result: { turn: { id: '${TURN}' } } }), arrival('turn').resolve();
  else if (id !== undefined) send({ id, result: {} }), arrival(method).resolve();
}).on('close', () => isStubborn || process.exit(0));
(async () => {
  await arrival('thread');
  for (const { usage, sleep, ...step } of steps) {
    if (step.thread) {
      const { id, params } = await arrival('thread');
      const type = { 'read-only': 'readOnly', 'workspace-write': 'workspaceWrite' }[params.sandbox] ?? 'dangerFullAccess';
      const granted = { model: params.model ?? 'fake', modelProvider: 'openai', reasoningEffort: params.config.model_reasoning_effort, approvalPolicy: 'never' };
      send({ id, result: { thread: { id: step.thread }, cwd: process.cwd(), sandbox: { type }, ...granted, ...step.grant } });
      await arrival('turn');
    }
    if (step.awaits) await arrival(step.awaits);
    const last = { cachedInputTokens: 0, reasoningOutputTokens: 0, ...usage };
    if (usage) send({ method: 'thread/tokenUsage/updated', params: { ...${JSON.stringify(ids)}, tokenUsage: { last, total: { ...last, inputTokens: 9000 } } } });
    if (step.method) send(step);
    if (step.stderr) console.error(step.stderr);
    if (step.ignoreSigint) (isStubborn = true), process.on('SIGINT', () => {});
    if (step.grandchild) require('node:child_process').spawn('sh', ['-c', 'trap "" INT; sleep 600']);
    // It ends by SIGPIPE once nobody reads.
    if (step.escapee) require('node:child_process').spawn('sh', ['-c', 'while sleep 1; do echo >&2; done'], { detached: true, stdio: 'inherit' });
    if (sleep) await new Promise((resolve) => setTimeout(resolve, sleep));
  }
  process.exit(0);
})();
`;

/**
 * A step is `started`, a notification to print, or one of `stderr`, `sleep`, `grandchild`, `escapee` and `ignoreSigint`.
 * `{ answers: METHOD, result }` replaces the usual answer to a request, and `{ awaits: METHOD }` waits for one.
 */
export function addFakeCodex(world, steps = [started(), said('fine'), completed]) {
  const folder = join(world.root, 'fake');
  put(join(folder, 'package.json'), {});
  world.env.CODEX_BIN = put(join(folder, 'codex'), PROGRAM, { mode: 0o755 });
  const play = (next) => put(join(folder, 'steps'), next);
  play(steps);
  const log = join(folder, 'calls');
  /** For each process: what it was asked to load a thread with, and the prompt if it got one. */
  const calls = () => {
    const byProcess = new Map();
    for (const line of existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []) {
      const { pid, ...fields } = JSON.parse(line);
      byProcess.set(pid, { ...byProcess.get(pid), ...fields });
    }
    return [...byProcess.values()];
  };
  return { play, calls, last: () => calls().at(-1) };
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
