import type { Command } from 'commander';
import { defineSetup } from './install.ts';

export default function reconfigure(command: Command): void {
  defineSetup(command.description('change the set-up; what you do not name is kept'), { isReconfigure: true });
}
