import { BaseSequencer, ForksPoolWorker } from 'vitest/node';
import { AREAS } from './areas.mjs';

const { tests } = AREAS[process.env.TANDEM_TEST_AREA];

class AsListed extends BaseSequencer {
  sort(files) {
    return tests.flatMap((test) => files.filter(({ moduleId }) => moduleId.endsWith(test)));
  }
}

let child;

/**
 * Runs every test file in one child process, since starting one takes ten times as long as most mutants do. Vitest
 * still evaluates our modules anew for each file, and only the libraries stay loaded.
 */
function reusedProcess(options) {
  const listeners = [];
  const answer = (type) => setImmediate(() => child.fork.emit('message', { __vitest_worker_response__: true, type }));
  const isNew = !child?.fork.connected;
  if (isNew) child = new ForksPoolWorker(options);
  return {
    name: 'reused-process',
    start: async () => isNew && child.start(),
    async stop() {
      for (const listener of listeners) child.off(...listener);
    },
    on(...listener) {
      listeners.push(listener);
      child.on(...listener);
    },
    off: (...listener) => child.off(...listener),
    send(message) {
      if (message.type === 'stop') answer('stopped');
      else if (message.type === 'start' && !isNew) answer('started');
      else if (message.type !== 'run') child.send(message);
      // The configuration names the tests that cover this mutant.
      else child.send({ ...message, context: { ...message.context, config: options.project.serializedConfig } });
    },
    deserialize: (data) => data,
  };
}

/** Stryker asks for threads, in which `os.homedir()` ignores a test's scratch home. */
const replacePool = {
  name: 'replace-pool',
  configureVitest({ project }) {
    const poolRunner = { name: 'reused-process', createPoolWorker: reusedProcess };
    Object.assign(project.config, { pool: poolRunner.name, poolRunner });
  },
};

export default {
  plugins: [replacePool],
  test: {
    include: tests,
    sequence: { sequencer: AsListed },
    setupFiles: ['test/mutation/setup.mjs', 'test/support/setup.ts', 'test/support/no-processes.ts'],
    // A slow test must not pass for a failed one. Stryker ends real loops itself.
    testTimeout: 0,
    hookTimeout: 0,
    unstubEnvs: true,
  },
};
