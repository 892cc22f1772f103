import { describeError, UserError } from '../../system/errors.ts';

export type Health = { status: 'ok'; detail: string } | { status: 'warn' | 'fail'; detail: string; fix: string };

/** Gives undefined where it does not apply to this set-up. */
export type Check = () => Health | undefined | Promise<Health | undefined>;

export type CheckResult = Health & { name: string };

export const ok = (detail: string): Health => ({ status: 'ok', detail });
export const warn = (detail: string, fix: string): Health => ({ status: 'warn', detail, fix });
export const fail = (detail: string, fix: string): Health => ({ status: 'fail', detail, fix });

export const REINSTALL = 'Run "tandem install --yes".';

export async function healthOf(check: Check): Promise<Health | undefined> {
  try {
    return await check();
  } catch (error) {
    return error instanceof UserError ? fail(error.message, error.hint) : fail(describeError(error), REINSTALL);
  }
}

/** Runs the checks one at a time, so that they do not slow each other. One that throws does not stop the rest. */
export async function runChecks(checks: Record<string, Check>): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  for (const [name, check] of Object.entries(checks)) {
    const health = await healthOf(check);
    if (health) results.push({ name, ...health });
  }
  return results;
}
