import type { Command } from 'commander';
import { runGuardHook } from '../../hooks/guard.ts';

export default function companion(command: Command): void {
  command.description("work with Claude Code as this workspace's companion");
  command.command('guard <rules>', { hidden: true }).action(runGuardHook);
}
