import { codex } from '../agents/codex/agent.ts';
import { latestQuota } from '../agents/codex/latest-quota.ts';
import { type CodexProbe, probeCodex } from '../agents/codex/probe.ts';
import { readConfig } from '../config/store.ts';
import type { QuotaReading } from '../log/row.ts';
import { VERSION } from '../system/package.ts';
import { isoTime } from '../system/time.ts';
import { listJobs } from './follow.ts';
import { hasEnded } from './job.ts';
import { currentHold } from './limits.ts';

export interface Health {
  ok: boolean;
  problems: string[];
  tandem: string;
  codex: CodexProbe;
  usageMode: string;
  maxSandbox: string;
  quota?: QuotaReading[];
  quotaReadAt?: string;
  runningJobs: string[];
}

/** Makes no model request. */
export async function codexHealth(): Promise<Health> {
  const { usageMode, maxSandbox } = readConfig().choices;
  const [probe, jobs] = await Promise.all([probeCodex(), listJobs()]);
  const hold = currentHold(codex);
  const quota = latestQuota();
  const problems = [
    ...(probe.version ? [] : [`Codex cannot be run. ${codex.installHint}`]),
    ...(usageMode === 'none' ? ['The usage mode is "none", which blocks Codex.'] : []),
    ...(hold ? [`Turns are held until ${isoTime(hold.until)} (${hold.errorKind}).`] : []),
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
