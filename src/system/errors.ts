/** A failure that the user can put right. It is printed without a stack: the cause, then the next step. */
export class UserError extends Error {
  constructor(
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }
}

/** The disk is full, or the place is read-only. A command that only reads carries on after one. */
export class WriteError extends UserError {}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

/** For work where any failure is as good as no answer. */
export function orUndefined<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

const FREE_SPACE = 'Free some disk space, then try again.';
const ALLOW_WRITING =
  "Run the command outside the agent's sandbox, or allow the folder there: " +
  '"sandbox.filesystem.allowWrite" in Claude Code, "sandbox_workspace_write.writable_roots" in Codex.';
const CHECK_OWNER = `Check its owner and permissions. If this is a sandbox: ${ALLOW_WRITING}`;

const WRITE_FAULTS: Record<string, [cause: string, hint: string]> = {
  ENOSPC: ['the disk is full', FREE_SPACE],
  EDQUOT: ['your disk quota is used up', FREE_SPACE],
  EFBIG: ['it would pass the limit on the size of a file', 'Raise the limit ("ulimit -f"), then try again.'],
  EROFS: ['it is on a read-only file system', ALLOW_WRITING],
  EACCES: ['permission is denied', CHECK_OWNER],
  EPERM: ['permission is denied', CHECK_OWNER],
  ENOENT: ['its folder does not exist', 'Make the folder, or name another place.'],
  EBUSY: ['another program holds it', 'Close that program, then try again.'],
};

/** Puts the system's refusal to write `path` into words. Any other error is returned as it is. */
export function asWriteError(error: unknown, path: string): unknown {
  const [, fault] = Object.entries(WRITE_FAULTS).find(([code]) => hasCode(error, code)) ?? [];
  return fault ? new WriteError(`${path} cannot be written: ${fault[0]}.`, fault[1]) : error;
}

/** Gives an error that came straight from the system a next step. A bug is returned as it is. */
export function explained(error: unknown): unknown {
  if (!(error instanceof Error) || !('syscall' in error)) return error;
  if (hasCode(error, 'ENOSPC', 'EDQUOT', 'EROFS')) {
    return asWriteError(error, 'path' in error ? String(error.path) : 'A file');
  }
  return new UserError(error.message, 'Check that the path exists, that you may use it, and that the disk has room.');
}

export function describeError(error: unknown): string {
  if (error instanceof UserError) return `${error.message} ${error.hint}`;
  return error instanceof Error ? error.message : String(error);
}
