import { execa } from 'execa';
import { CLAUDE_INSTALL_HINT, claudeProgram } from '../../agents/claude/program.ts';
import { CODEX_INSTALL_HINT, codexProgram } from '../../agents/codex/program.ts';
import { type Check, fail, type Health, ok, warn } from './check.ts';

const MIN_NODE = '20.19';

interface Agent {
  program: string;
  installHint: string;
  loginCheck: string[];
  loginHint: string;
}

const run = (program: string, args: string[]) =>
  execa(program, args, { reject: false, stdin: 'ignore', timeout: 20_000 });

async function checkAgent({ program, installHint, loginCheck, loginHint }: Agent): Promise<Health> {
  const { failed, stdout } = await run(program, ['--version']);
  if (failed) return fail(`"${program}" does not start.`, installHint);
  const version = stdout.match(/\d+\.\d+\.\d+\S*/)?.[0] ?? 'unknown version';
  // Only the exit status is read: the output shows part of the key.
  const login = await run(program, loginCheck);
  return login.failed ? warn(`${version}, not logged in`, loginHint) : ok(`${version}, logged in`);
}

export const PREFLIGHT: Check[] = [
  {
    name: 'Node',
    run: () =>
      process.versions.node.localeCompare(MIN_NODE, 'en', { numeric: true }) >= 0
        ? ok(process.versions.node)
        : fail(`${process.versions.node} is too old.`, `Install Node ${MIN_NODE} or later.`),
  },
  {
    name: 'Claude Code',
    run: () =>
      checkAgent({
        program: claudeProgram(),
        installHint: CLAUDE_INSTALL_HINT,
        loginCheck: ['auth', 'status'],
        loginHint: 'Run "claude auth login".',
      }),
  },
  {
    name: 'Codex',
    run: () =>
      checkAgent({
        program: codexProgram(),
        installHint: CODEX_INSTALL_HINT,
        loginCheck: ['login', 'status'],
        loginHint: 'Run "codex login", unless you use CODEX_API_KEY or a provider of your own.',
      }),
  },
];
