// The launcher starts this small bundle in place of the full command line for the hooks that Claude Code waits on.
import { runGateHook } from './gate.ts';
import { runLogHook } from './log.ts';

void (process.argv[2] === 'gate' ? runGateHook() : runLogHook());
