import type { Command } from 'commander';
import { runGateHook } from '../../hooks/gate.ts';

export default function gate(command: Command): void {
  command
    .description('the PreToolUse hook that denies calls to Codex which your settings forbid')
    .requiredOption('--from-stdin', 'read a Claude Code hook payload; prints a denial or nothing')
    .action(runGateHook);
}
