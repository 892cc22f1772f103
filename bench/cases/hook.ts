import { utimesSync } from 'node:fs';
import { idAt, Rollout, Session, T0 } from '../../test/support/history.ts';
import { holdImports } from '../../test/support/hosts.ts';
import { readJsonFile, repoPath } from '../../test/support/scratch.ts';
import { bareNode, cpuRatio, type Figure, type Job } from '../measure.ts';

const ROUNDS = 21;
const HOUR_MS = 3_600_000;

/** A year of Codex threads up to today, and a long Claude Code session. Returns its payload after one more response. */
async function workingDay(scratch): Promise<() => string> {
  const resets_at = Math.floor(Date.now() / 1000) + 3600;
  const limits = { primary: { used_percent: 40, window_minutes: 300, resets_at } };
  for (let hours = 365 * 24; hours > 0; hours -= 4) {
    const rollout = new Rollout({ at: Date.now() - (hours - 3.9) * HOUR_MS }).turn(1000, 10, { limits }).save(scratch);
    utimesSync(rollout.path(scratch), new Date(rollout.now), new Date(rollout.now));
  }
  const session = new Session({ at: Date.now() - HOUR_MS });
  for (let turn = 0; turn < 200; turn++) session.prompt('x'.repeat(4000)).respond(1000, 10);
  session.save(scratch);
  await scratch.ok(['import', '--unattended']);
  holdImports(scratch);
  let responses = 0;
  return () =>
    JSON.stringify({
      session_id: session.id,
      transcript_path: session.path(scratch),
      cost: { total_cost_usd: ++responses / 10 },
      context_window: { used_percentage: 31, total_input_tokens: 122_000 + responses },
      prompt_cache: { warm: true, ttl: '1h', expires_at: resets_at, recache_tokens_if_cold: 122_000 },
      rate_limits: { five_hour: { used_percentage: responses, resets_at } },
    });
}

/** The commands that `install` puts into Claude Code's settings, run as Claude Code runs them. */
export default async function hook(scratch): Promise<Figure[]> {
  await scratch.ok(['install', '--yes']);
  const { hooks, statusLine } = readJsonFile(scratch.claudePath('settings.json'));
  const jobOf = (command: string, input?: string): Job => ({
    command: ['/bin/sh', '-c', command],
    env: scratch.env,
    input,
  });
  const figureOf = async (work: string, job: Job, target: number): Promise<Figure> => {
    const value = await cpuRatio(job, bareNode(scratch.env), ROUNDS);
    return { work, against: '`node -e 0`', value, target, unit: '× CPU' };
  };
  const measure = (work: string, event: string, payload: string, target: number, changes = {}): Promise<Figure> => {
    const input = JSON.stringify({
      ...readJsonFile(repoPath('fixtures', 'hooks', `${event}.${payload}.json`)),
      ...changes,
    });
    return figureOf(work, jobOf(hooks[event][0].hooks[0].command, input), target);
  };
  const tool_response = JSON.stringify({ threadId: idAt(T0), turnId: idAt(T0), outcome: 'ok', content: 'Looks good.' });
  const figures = [
    await measure('hook, a call of another MCP server', 'PostToolUse', 'mcp-structured', 1.7),
    await measure('hook, a shell call', 'PostToolUse', 'bash', 1.7),
    await measure("hook, a call of Tandem's bridge", 'PostToolUse', 'mcp-structured', 1.7, { tool_response }),
    await measure('hook, a prompt with no background turn', 'UserPromptSubmit', 'typed-skill', 0.5),
  ];
  if (scratch.rows().length !== 3 * (ROUNDS + 1)) throw new Error('The hook did not log every call.');

  const nextPayload = await workingDay(scratch);
  const redraw = jobOf(statusLine.command, nextPayload());
  figures.push(await figureOf('status line, a redraw', redraw, 1.7));
  const cold = { ...JSON.parse(nextPayload()), prompt_cache: { warm: false, recache_tokens_if_cold: 122_000 } };
  figures.push(await figureOf('status line, with a cold cache', jobOf(statusLine.command, JSON.stringify(cold)), 1.7));
  redraw.before = () => Object.assign(redraw, { input: nextPayload() });
  return [...figures, await figureOf('status line, after a response', redraw, 1.7)];
}
