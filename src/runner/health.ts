import type { Probe } from '../agents/agent.ts';
import { agents } from '../agents/registry.ts';
import { readConfig } from '../config/store.ts';
import type { QuotaReading } from '../log/row.ts';
import { VERSION } from '../system/package.ts';
import { isoTime } from '../system/time.ts';
import { listJobs } from './follow.ts';
import { hasEnded } from './job.ts';
import { currentHolds, describeHold } from './limits.ts';

export interface Health {
  ok: boolean;
  problems: string[];
  tandem: string;
  codex: Probe;
  usageMode: string;
  maxSandbox: string;
  quota?: QuotaReading[];
  quotaReadAt?: string;
  runningJobs: string[];
}

/** Makes no model request. */
export async function codexHealth(): Promise<Health> {
  const { codex } = agents;
  const { usageMode, maxSandbox } = readConfig().settings;
  const [probe, jobs] = await Promise.all([codex.probe(), listJobs()]);
  const quota = codex.quota.last();
  const problems = [
    ...(probe.version ? [] : [`Codex cannot be run. ${codex.installHint}`]),
    ...(usageMode === 'none' ? ['The usage mode is "none", which blocks Codex.'] : []),
    ...currentHolds(codex).map((hold) => describeHold(codex, hold)),
  ];
  return {
    ok: problems.length === 0,
    problems,
    tandem: VERSION,
    codex: probe,
    usageMode,
    maxSandbox,
    quota: quota?.windows,
    quotaReadAt: quota && isoTime(quota.readAt),
    runningJobs: jobs.items.filter((job) => !hasEnded(job)).map(({ jobId }) => jobId),
  };
}
