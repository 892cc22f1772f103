import * as z from 'zod/mini';
import { MAX_PAYLOAD_BYTES, parseHookPayload } from '../agents/claude/hook-payload.ts';
import { asBash, CODEX_TOOLS, SHELL_TOOLS } from '../agents/claude/tool-call.ts';
import { codexCallsIn } from '../agents/codex/command-line.ts';
import { readConfig } from '../config/store.ts';
import { recordHookFault } from '../log/faults.ts';
import { describeError } from '../system/errors.ts';
import { commandsIn, type ShellCommand } from '../system/shell.ts';
import { readStdin } from '../system/stdin.ts';

/** The way by which a tool call would reach Codex. */
type Route = 'bridge' | 'shell';

const TANDEM_PROGRAMS = ['tandem', 'tandem.js', 'tandem-loop'];
const MODE_NONE =
  'Codex is switched off: Tandem\'s usage mode is "none". Do the work without it. ' +
  'Only the user should change the mode, with "tandem reconfigure --usage-mode=synergy".';
const BRIDGE_ONLY =
  'Codex runs only through Tandem here (bridgeOnly). ' +
  'Use the MCP tools mcp__codex__codex, mcp__codex__codex-reply or mcp__codex__codex-review instead.';

const shellInputSchema = z.object({ command: z.string() });

function runsTandemTurn({ program, args }: ShellCommand): boolean {
  const words = args.map(({ value }) => value);
  if (!TANDEM_PROGRAMS.includes(program) || words.includes('--help')) return false;
  return words[0] === 'run' || words[0] === 'review' || (words[0] === 'threads' && words[1] === 'resume');
}

function routeOf(text: string): Route | undefined {
  const { tool_name: tool = '', tool_input: input } = parseHookPayload(text);
  if (new RegExp(CODEX_TOOLS).test(tool)) return 'bridge';
  if (!SHELL_TOOLS.includes(tool)) return undefined;
  const command = asBash(tool, shellInputSchema.parse(input).command);
  if (codexCallsIn(command).length > 0) return 'shell';
  return commandsIn(command).some(runsTandemTurn) ? 'bridge' : undefined;
}

/** Input that cannot be read counts as a call to Codex only if it looks like one. */
function routeOrGuess(text: string): Route | undefined {
  try {
    return routeOf(text);
  } catch {
    if (/mcp__(plugin_\S+_)?codex__/.test(text)) return 'bridge';
    return /"(Bash|PowerShell)".*codex/s.test(text) ? 'shell' : undefined;
  }
}

function refusalOf(route: Route): string | undefined {
  try {
    const { usageMode, bridgeOnly } = readConfig().settings;
    if (usageMode === 'none') return MODE_NONE;
    return bridgeOnly && route === 'shell' ? BRIDGE_ONLY : undefined;
  } catch (error) {
    return `Tandem cannot tell whether Codex is allowed. ${describeError(error)}`;
  }
}

/** Prints a denial or nothing, and always exits 0: Claude Code lets a call through when its hook fails. */
export async function runGateHook(): Promise<void> {
  try {
    const route = routeOrGuess(await readStdin("The gate's payload", MAX_PAYLOAD_BYTES));
    const reason = route && refusalOf(route);
    if (!reason) return;
    const denial = { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason };
    process.stdout.write(`${JSON.stringify({ hookSpecificOutput: denial })}\n`);
  } catch (error) {
    recordHookFault(error);
  }
}
