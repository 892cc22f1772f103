// Runs before each file of unit tests, and fails a test that starts a process.
import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { afterAll, afterEach } from 'vitest';

let refusal: Error | undefined;

function refuse(program) {
  refusal = new Error(`A unit test may not start ${program}. Move it to a file whose name has no ".unit".`);
  throw refusal;
}

// Every asynchronous way to start a process ends in this method.
childProcess.ChildProcess.prototype.spawn = ({ file }) => refuse(file);
Object.assign(childProcess, { spawnSync: refuse, execSync: refuse, execFileSync: refuse });
syncBuiltinESMExports();

/** The code under test may have caught the refusal, and taken the program for missing. */
function failIfRefused() {
  const error = refusal;
  refusal = undefined;
  if (error) throw error;
}

afterEach(failIfRefused);
afterAll(failIfRefused);
