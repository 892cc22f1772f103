import type { Command } from 'commander';
import { defineSetup } from '../setup/command.ts';

export default function install(command: Command): void {
  defineSetup(command.description('set up Claude Code, or repair or upgrade the set-up'), { isReconfigure: false });
}
