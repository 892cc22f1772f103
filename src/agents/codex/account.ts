// Which provider and credential Codex uses, and that account's latest quota readings. Codex writes those into the
// rollout of whichever thread made the request, however old that is.

import { statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { parse } from 'smol-toml';
import { accountId, checkedReading, latestOfEach, type TimedReading } from '../../log/quota.ts';
import { orUndefined } from '../../system/errors.ts';
import { collect, readTail, readText } from '../../system/files.ts';
import { codexPath } from '../../system/home.ts';
import { recordsWith } from '../../system/lines.ts';
import { HOUR_MS, isRecent, localDay, MINUTE_MS } from '../../system/time.ts';
import { asText, asTime, type Fields, fieldsOf } from '../fields.ts';
import { KeptQuota } from '../kept-quota.ts';
import { listRollouts, rolloutsIn } from './rollout/files.ts';
import { readMeta } from './rollout/records.ts';
import { toQuota } from './rollout/usage.ts';

/** Codex will say what is wrong with its file. */
const usersConfig = (): Fields => orUndefined(() => parse(readText(codexPath('config.toml')) ?? '')) ?? {};

const providerName = (): string => asText(usersConfig().model_provider) ?? 'openai';

const usersProviders = (): Fields[] => Object.values(fieldsOf(usersConfig().model_providers)).map(fieldsOf);

/** The account that a turn started now would draw on. */
export const currentAccount = (): string => accountId(codexPath(), providerName());

/** The names of the variables that a process needs in order to run Codex as the user does. */
export function codexVariables(): string[] {
  const providerKeys = usersProviders().flatMap(({ env_key }) => asText(env_key) ?? []);
  return [...new Set(['CODEX_BIN', 'CODEX_API_KEY', 'OPENAI_API_KEY', ...providerKeys])];
}

const CONNECTION_VARIABLES =
  `CODEX_ACCESS_TOKEN CODEX_CA_CERTIFICATE CODEX_SQLITE_HOME CODEX_OSS_BASE_URL CODEX_OSS_PORT
  OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT`.split(/\s+/);

/** The names of all the variables with which Codex may reach its model. */
export function codexLoginVariables(): string[] {
  const headers = usersProviders().flatMap(({ env_http_headers }) =>
    Object.values(fieldsOf(env_http_headers)).map(String),
  );
  const usesAws = providerName().includes('bedrock');
  const cloud = Object.keys(process.env).filter((name) => usesAws && name.startsWith('AWS_'));
  return [...codexVariables(), ...CONNECTION_VARIABLES, ...headers, ...cloud];
}

const TAIL_BYTES = 256 * 1024;
const MAX_FILES = 20;
const RELIST_MS = MINUTE_MS;

interface Rollout {
  path: string;
  changedAt: number;
}

function readingsIn(path: string): TimedReading[] {
  const readings = recordsWith('"rate_limits"', readTail(path, TAIL_BYTES)).flatMap(({ timestamp, payload }) => {
    const time = asTime(timestamp);
    if (time === undefined || time > Date.now()) return [];
    return toQuota(fieldsOf(payload).rate_limits, time).flatMap((reading) => checkedReading(reading, time));
  });
  const provider = readings.length > 0 ? readMeta(path)?.provider : undefined;
  return provider === undefined || provider === providerName() ? readings : [];
}

function lastChanged(paths: string[]): Rollout[] {
  const unpacked = paths.filter((path) => path.endsWith('.jsonl'));
  return collect(unpacked, (path) => ({ path, changedAt: statSync(path).mtimeMs }))
    .items.sort((a, b) => b.changedAt - a.changedAt)
    .slice(0, MAX_FILES);
}

/** The file that was written last need not hold the latest reading: its turn may have waited long since. */
function withNewer(known: TimedReading[], rollouts: Rollout[]): TimedReading[] {
  let readings = known.filter(({ at }) => at <= Date.now());
  for (const { path, changedAt } of rollouts) {
    if (readings.some(({ at, limit }) => !limit && at > changedAt)) break;
    readings = latestOfEach([...readings, ...collect([path], readingsIn).items.flat()]);
  }
  return readings;
}

const kept = (): KeptQuota => new KeptQuota(codexPath(), providerName());

/** What `codexReadings` last found. */
export const keptCodexReadings = (): TimedReading[] => kept().read()?.readings ?? [];

/**
 * The current account's latest readings. Listing a year of rollouts takes longer than a status line may, so a reader
 * in a hurry does that once a minute, and in between looks only into today's folder and those in use.
 */
export function codexReadings(isInHurry = false): TimedReading[] {
  const record = kept();
  const { readings: known = [], search } = record.read() ?? {};
  const recent = isInHurry && search && isRecent(search.listedAt, RELIST_MS) ? search : undefined;
  const today = join('sessions', ...localDay(Date.now()).split('-'));
  const rollouts = lastChanged(recent ? rolloutsIn([...new Set([today, ...recent.folders])]) : listRollouts());
  const inUse = rollouts.filter(({ changedAt }, rank) => rank === 0 || changedAt > Date.now() - HOUR_MS);
  const stamp = inUse.reduce((sum, { changedAt }) => sum + changedAt, 0);
  if (rollouts.length === 0 || stamp === recent?.stamp) return known;

  const readings = stamp === search?.stamp ? known : withNewer(known, rollouts);
  const folders = [...new Set(inUse.map(({ path }) => relative(codexPath(), dirname(path))))];
  record.write({ readings, search: { listedAt: recent?.listedAt ?? Date.now(), folders, stamp } });
  return readings;
}
