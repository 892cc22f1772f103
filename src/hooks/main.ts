// The launcher starts this small bundle in place of the full command line for the hooks that an agent waits on.
const [, , hook, payload] = process.argv;

async function main(): Promise<void> {
  if (hook === 'hold') return (await import('./hold.ts')).runHoldHook(payload);
  if (hook === 'gate') return (await import('./gate.ts')).runGateHook();
  if (hook === 'import') return (await import('./background-import.ts')).importInBackground();
  return (await import('./log.ts')).runLogHook();
}

void main();
