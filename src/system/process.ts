import { spawnSync } from 'node:child_process';
import { readFileSync, readlinkSync } from 'node:fs';
import * as z from 'zod/mini';
import { hasCode, orUndefined } from './errors.ts';
import { SECOND_MS } from './time.ts';

/** A process id, and a `birth` that tells the process from a later one that reuses the id. */
export const processSchema = z.object({ pid: z.int(), birth: z.optional(z.string()) });
export type ProcessRef = z.infer<typeof processSchema>;

/** `unknown` when it runs where this process cannot look, as on the other side of a sandbox. Never take it for dead. */
export type Liveness = 'alive' | 'dead' | 'unknown';

/** From Linux's /proc. The start is in ticks since boot, which no change of the clock moves. */
function linuxStat(pid: number | 'self'): { state?: string; parent: number; start?: string } | undefined {
  const text = orUndefined(() => readFileSync(`/proc/${pid}/stat`, 'latin1'));
  const fields = text?.slice(text.lastIndexOf(') ') + 2).split(' ');
  return fields && { state: fields[0], parent: Number(fields[1]), start: fields[19] };
}

function askPs(pid: number, field: string): string | undefined {
  const options = { encoding: 'utf8', env: { PATH: '/bin:/usr/bin', LC_ALL: 'C', TZ: 'UTC' } } as const;
  return spawnSync('ps', ['-o', `${field}=`, '-p', String(pid)], options).stdout?.trim() || undefined;
}

/** On Linux, `bootId.pidNamespace.startTicks`. Elsewhere, the start time in Unix seconds, rounded up. */
function ownBirth(): string {
  if (process.platform !== 'linux') return String(Math.ceil(Date.now() / SECOND_MS - process.uptime()));
  const boot = orUndefined(() => readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').slice(0, 8));
  const namespace = orUndefined(() => readlinkSync('/proc/self/ns/pid').replace(/\D/g, ''));
  return [boot, namespace, linuxStat('self')?.start].join('.');
}

let own: Required<ProcessRef> | undefined;

export function thisProcess(): Required<ProcessRef> {
  own ??= { pid: process.pid, birth: ownBirth() };
  return own;
}

/** This process as part of a file's name. Anything may follow it after a dash. */
export const processTag = (): string => `${process.pid}-${thisProcess().birth}`;

export function fromTag(tag: string): ProcessRef {
  const [pid, birth = ''] = tag.split('-');
  return { pid: Number(pid), birth: /^\d+$|\./.test(birth) ? birth : undefined };
}

function exists(pid: number): boolean {
  try {
    // A zombie still takes signals, and a container's first process may never reap it.
    return pid > 0 && process.kill(pid, 0) && !(process.platform === 'linux' && linuxStat(pid)?.state === 'Z');
  } catch (error) {
    return hasCode(error, 'EPERM');
  }
}

function livenessOnLinux(pid: number, birth: string): Liveness {
  const [boot, namespace, start] = birth.split('.');
  const [ownBoot, ownNamespace] = thisProcess().birth.split('.');
  if (!namespace || namespace !== ownNamespace || !boot !== !ownBoot) return 'unknown';
  if (boot !== ownBoot || !exists(pid)) return 'dead';
  // A sandbox can have its own PID namespace and yet mount the host's /proc, whose ids are then other processes'.
  const seen = orUndefined(() => readlinkSync('/proc/self')) === String(process.pid) && linuxStat(pid)?.start;
  return seen ? (seen === start ? 'alive' : 'dead') : 'unknown';
}

/** Whether this very process still runs. On Linux, a change of the wall clock cannot mislead it. */
export function livenessOf({ pid, birth }: ProcessRef): Liveness {
  if (birth !== undefined && process.platform === 'linux') return livenessOnLinux(pid, birth);
  if (!exists(pid)) return 'dead';
  const started = birth !== undefined && process.platform !== 'win32' && askPs(pid, 'lstart');
  if (!started) return 'unknown';
  return Date.parse(`${started} UTC`) / SECOND_MS > Number(birth) + 1 ? 'dead' : 'alive';
}

export const isDead = (ref: ProcessRef): boolean => livenessOf(ref) === 'dead';

/** Undefined at the top of the tree, and where the system does not tell. */
export function parentOf(pid: number): number | undefined {
  return (process.platform === 'linux' ? linuxStat(pid)?.parent : Number(askPs(pid, 'ppid'))) || undefined;
}

/** Aborts when this process is told to end, which then is up to the caller: stop the turn, record it, exit. */
export function terminationSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => controller.abort());
  return controller.signal;
}
