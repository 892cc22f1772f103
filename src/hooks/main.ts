// The launcher starts this small bundle in place of the full command line for the hooks that an agent waits on.
import { runGateHook } from './gate.ts';
import { runHoldHook } from './hold.ts';
import { runLogHook } from './log.ts';

const [, , hook, payload] = process.argv;
void (hook === 'hold' ? runHoldHook(payload) : hook === 'gate' ? runGateHook() : runLogHook());
