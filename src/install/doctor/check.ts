import { describeError, UserError } from '../../system/errors.ts';

export type Finding = { status: 'ok'; detail: string } | { status: 'warn' | 'fail'; detail: string; fix: string };

export interface Check {
  name: string;
  /** Undefined where the check does not apply to this set-up. */
  run: () => Finding | undefined | Promise<Finding | undefined>;
}

export type CheckResult = Finding & { name: string };

export const ok = (detail: string): Finding => ({ status: 'ok', detail });
export const warn = (detail: string, fix: string): Finding => ({ status: 'warn', detail, fix });
export const fail = (detail: string, fix: string): Finding => ({ status: 'fail', detail, fix });

export const REINSTALL = 'Run "tandem install --yes".';

async function findingOf({ run }: Check): Promise<Finding | undefined> {
  try {
    return await run();
  } catch (error) {
    return error instanceof UserError ? fail(error.message, error.hint) : fail(describeError(error), REINSTALL);
  }
}

/** One at a time, so that the timings are true. A check that throws fails alone. */
export async function runChecks(checks: Check[]): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  for (const check of checks) {
    const finding = await findingOf(check);
    if (finding) results.push({ name: check.name, ...finding });
  }
  return results;
}
