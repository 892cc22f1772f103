// Loaded with `node --require` before the built command. It makes the process's own file operations go wrong, as
// TANDEM_TEST_FAULT says. Child processes, such as git, are left alone.
//
//   kind    full      from operation number `at` on, nothing can be added to the disk
//           short     the same, but that operation still writes half of its bytes
//           kill      the process is killed just before that operation
//           readonly  every change fails with EROFS
//   under   only operations in this folder count
//   only    and, if given, only those whose "operation path" matches this pattern
//   trace   a file that gets one line for each operation that counts
//   shiftMs moves the wall clock
const fs = require('node:fs');
const { resolve } = require('node:path');

const { kind, at = 0, under, only = '', trace, shiftMs } = JSON.parse(process.env.TANDEM_TEST_FAULT ?? '{}');
delete process.env.TANDEM_TEST_FAULT;
const real = { ...fs };
const opened = new Map();
let count = 0;
let isNested = false;

/** Each operation, and which of its arguments it changes. */
const TARGETS = {
  write: 0,
  writeFile: 0,
  appendFile: 0,
  copyFile: 1,
  cp: 1,
  mkdir: 0,
  mkdtemp: 0,
  rename: 1,
  link: 1,
  symlink: 1,
  fsync: 0,
  rm: 0,
  rmdir: 0,
  unlink: 0,
  chmod: 0,
  utimes: 0,
  open: 0,
};
const NEEDS_NO_ROOM = ['rm', 'rmdir', 'unlink', 'chmod', 'utimes', 'open'];

function failure(code, syscall, path) {
  const text = code === 'EROFS' ? 'read-only file system' : 'no space left on device';
  return Object.assign(new Error(`${code}: ${text}, ${syscall} '${path}'`), { code, syscall, path });
}

function changesNothing(name, path, args) {
  if (name === 'open') return !/[wa+]/.test(args[1] ?? 'r');
  if (name === 'mkdir') return real.existsSync(path);
  return name === 'rm' && !real.lstatSync(path, { throwIfNoEntry: false });
}

/** Throws the fault, or returns how many bytes a short write took. */
function inject(name, args) {
  const target = args[TARGETS[name]];
  const path = typeof target === 'number' ? opened.get(target) : resolve(String(target));
  if (!under || !path?.startsWith(under) || changesNothing(name, path, args)) return undefined;
  if (kind === 'readonly') throw failure('EROFS', name, path);
  // A lock's heartbeat comes at no fixed place in the order.
  if (name === 'utimes' || name === 'open' || !new RegExp(only).test(`${name} ${path}`)) return undefined;
  if (trace) real.appendFileSync(trace, `${JSON.stringify({ name, path })}\n`);
  if (!kind || count++ < at) return undefined;
  if (kind === 'kill') process.kill(process.pid, 'SIGKILL');
  const isOverwrite = name === 'write' && typeof args[4] === 'number';
  if (NEEDS_NO_ROOM.includes(name) || isOverwrite) return undefined;
  if (kind === 'short' && count === at + 1 && /^(write|writeFile|copyFile)$/.test(name)) {
    const bytes = name === 'copyFile' ? real.readFileSync(args[0]) : Buffer.from(args[1]);
    real.writeFileSync(target, bytes.subarray(0, bytes.length >> 1));
    if (name === 'write') return bytes.length >> 1;
  }
  throw failure('ENOSPC', name, path);
}

/** Node builds some operations from others, which must not count again. */
function once(name, args, perform) {
  if (isNested) return perform();
  isNested = true;
  try {
    return inject(name, args) ?? perform();
  } finally {
    isNested = false;
  }
}

for (const name of Object.keys(TARGETS)) {
  fs[`${name}Sync`] = (...args) => {
    const result = once(name, args, () => real[`${name}Sync`](...args));
    if (name === 'open') opened.set(result, resolve(String(args[0])));
    return result;
  };
  if (name === 'write') continue;
  fs[name] = (...args) => {
    try {
      once(name, args, () => real[name](...args));
    } catch (error) {
      process.nextTick(args.at(-1), error);
    }
  };
  const promised = fs.promises[name];
  if (promised) fs.promises[name] = async (...args) => once(name, args, () => promised(...args));
}

fs.closeSync = (file) => {
  opened.delete(file);
  real.closeSync(file);
};

if (shiftMs) {
  const RealDate = Date;
  globalThis.Date = class extends RealDate {
    constructor(...args) {
      super(...(args.length > 0 ? args : [RealDate.now() + shiftMs]));
    }
    static now = () => RealDate.now() + shiftMs;
    static [Symbol.hasInstance] = (value) => value instanceof RealDate;
  };
}
