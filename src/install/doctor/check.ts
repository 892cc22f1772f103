import { describeError, UserError } from '../../system/errors.ts';

export type Health = { status: 'ok'; detail: string } | { status: 'warn' | 'fail'; detail: string; fix: string };

export interface Check {
  name: string;
  /** Undefined where the check does not apply to this set-up. */
  run: () => Health | undefined | Promise<Health | undefined>;
}

export type CheckResult = Health & { name: string };

export const ok = (detail: string): Health => ({ status: 'ok', detail });
export const warn = (detail: string, fix: string): Health => ({ status: 'warn', detail, fix });
export const fail = (detail: string, fix: string): Health => ({ status: 'fail', detail, fix });

export const REINSTALL = 'Run "tandem install --yes".';

async function healthOf({ run }: Check): Promise<Health | undefined> {
  try {
    return await run();
  } catch (error) {
    return error instanceof UserError ? fail(error.message, error.hint) : fail(describeError(error), REINSTALL);
  }
}

/** Runs the checks one at a time, so that they do not slow each other. One that throws does not stop the rest. */
export async function runChecks(checks: Check[]): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  for (const check of checks) {
    const health = await healthOf(check);
    if (health) results.push({ name: check.name, ...health });
  }
  return results;
}
