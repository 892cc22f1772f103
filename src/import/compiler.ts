/** Below this, V8 optimises little, and loading `node:v8` costs more than it saves. */
const MANY_BYTES = 16 * 2 ** 20;

/**
 * Runs work that reads this many bytes. It lasts seconds, and spends them in the parser, so inlining costs V8's compiler
 * far more time than the inlined code wins back.
 */
export async function withCheapCompiler<T>(bytes: number, work: () => Promise<T>): Promise<T> {
  if (bytes < MANY_BYTES) return work();
  const { setFlagsFromString } = await import('node:v8');
  setFlagsFromString('--no-turbo-inlining');
  try {
    return await work();
  } finally {
    // A code cache is valid only for the flags that it was saved with.
    setFlagsFromString('--turbo-inlining');
  }
}
