import { statSync, truncateSync } from 'node:fs';
import * as z from 'zod/mini';
import { describeError, orUndefined } from '../system/errors.ts';
import { readText } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { truncate } from '../system/text.ts';
import { isoTime } from '../system/time.ts';
import { parseJsonAs } from '../system/validate.ts';
import { appendLines } from '../system/write.ts';

const MAX_FILE_BYTES = 256 * 1024;
const faultSchema = z.object({ ts: z.string(), message: z.string() });
export type HookFault = z.infer<typeof faultSchema>;

const faultsFile = (): string => tandemPath('run', 'hook-faults.jsonl');

/** A hook may neither print nor fail, so it leaves its faults here for `doctor`. Messages must not quote a payload. */
export function recordHookFault(error: unknown): void {
  // With the home itself unwritable, there is nowhere left to report a failure.
  orUndefined(() => {
    if ((statSync(faultsFile(), { throwIfNoEntry: false })?.size ?? 0) > MAX_FILE_BYTES) truncateSync(faultsFile());
    const fault: HookFault = { ts: isoTime(), message: truncate(describeError(error), 500) };
    appendLines(faultsFile(), [JSON.stringify(fault)]);
  });
}

export function readHookFaults(): HookFault[] {
  return (readText(faultsFile()) ?? '').split('\n').flatMap((line) => parseJsonAs(faultSchema, line) ?? []);
}
