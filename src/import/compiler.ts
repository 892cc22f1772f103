/** Below this, V8 optimises little, and loading `node:v8` costs more than it saves. */
const MANY_BYTES = 16 * 2 ** 20;

const COSTLY_PASSES = ['turbo-inlining', 'turbo-escape', 'turbo-loop-peeling', 'turbo-loop-variable'];

/**
 * Runs work that reads this many bytes. It lasts seconds, and spends them in the parser, so these passes cost V8's
 * compiler more time than their code wins back. Measured: a sixth of the CPU time on 150 MB, and none on 1.5 GB.
 */
export async function withCheapCompiler<T>(bytes: number, work: () => Promise<T>): Promise<T> {
  if (bytes < MANY_BYTES) return work();
  const { setFlagsFromString } = await import('node:v8');
  for (const pass of COSTLY_PASSES) setFlagsFromString(`--no-${pass}`);
  try {
    return await work();
  } finally {
    // A code cache is valid only for the flags that it was saved with.
    for (const pass of COSTLY_PASSES) setFlagsFromString(`--${pass}`);
  }
}
