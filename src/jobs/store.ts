import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, statSync } from 'node:fs';
import { keyedHash } from '../log/fingerprint.ts';
import { UserError } from '../system/errors.ts';
import { type Collection, collect, listFolder, readJson, writeJson, writeText } from '../system/files.ts';
import { tandemPath } from '../system/paths.ts';
import { truncate } from '../system/text.ts';
import { DAY_MS } from '../system/time.ts';
import { type Job, jobSchema } from './job.ts';

const KEPT_MS = 14 * DAY_MS;
const JOB_FILE = /^[jr][0-9a-f]{8,16}(?=\.json$)/;

export const jobFile = (jobId: string): string => tandemPath('jobs', `${jobId}.json`);
const cancelMark = (jobId: string): string => tandemPath('run', 'cancel', jobId);
const listJobIds = (): string[] => listFolder(tandemPath('jobs')).flatMap((name) => name.match(JOB_FILE) ?? []);

/** A job that a request id names is that request's receipt, and is kept for good. */
export function jobIdFor(requestId?: string): string {
  return requestId === undefined ? `j${randomBytes(5).toString('hex')}` : `r${keyedHash(`request ${requestId}`)}`;
}

export function readJob(jobId: string): Job | undefined {
  return JOB_FILE.test(`${jobId}.json`) ? readJson(jobFile(jobId), jobSchema) : undefined;
}

export function writeJob(job: Job): Job {
  writeJson(jobFile(job.jobId), job);
  return job;
}

export function removeJob(jobId: string): void {
  rmSync(jobFile(jobId), { force: true });
}

/** Newest first. Older ones are forgotten on the way; their turns stay in the log. */
export function readRecentJobs(): Collection<Job> {
  const { items, problems } = collect(listJobIds(), (jobId) => {
    const age = Date.now() - (statSync(jobFile(jobId), { throwIfNoEntry: false })?.mtimeMs ?? 0);
    if (age < KEPT_MS) return readJob(jobId);
    if (jobId.startsWith('j')) removeJob(jobId);
    return undefined;
  });
  return { items: items.sort((a, b) => b.startedAt.localeCompare(a.startedAt)), problems };
}

/** By its id or the start of it, or by the id of one of its turns. */
export function requireJob(name: string): Job {
  const ids = name === '' ? [] : listJobIds().filter((jobId) => jobId.startsWith(name));
  if (ids.length > 1) throw new UserError(`${ids.length} jobs start with "${name}".`, 'Give more of the id.');
  const job = ids[0] ? readJob(ids[0]) : readRecentJobs().items.find(({ turnIds }) => turnIds.includes(name));
  if (job) return job;
  throw new UserError(
    `Tandem ran no job or turn "${truncate(name, 60)}".`,
    '"tandem jobs list" shows the recent ones.',
  );
}

// A signal would not do for cancelling: one server owns many turns, and a process id can be reused.

export function askToCancel(jobId: string): void {
  writeText(cancelMark(jobId), '');
}

export function takeCancelRequest(jobId: string): boolean {
  if (!existsSync(cancelMark(jobId))) return false;
  rmSync(cancelMark(jobId), { force: true });
  return true;
}
