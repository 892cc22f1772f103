// Apart from the registry, so that the status line does not load the code that runs turns.
import type { TimedReading } from '../log/quota.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { currentAccount as claudeAccount } from './claude/account.ts';
import { claudeReadings } from './claude/quota.ts';
import { currentAccount as codexAccount, codexReadings, keptCodexReadings } from './codex/account.ts';

interface QuotaSource {
  /** The account that a turn started now would draw on. */
  account(): string;
  /** That account's latest readings, as Tandem last saw them. */
  kept(): TimedReading[];
  /** The same after a look into the agent's history, if that has any. A look in a hurry can be a minute behind. */
  latest(isInHurry?: boolean): TimedReading[];
}

export const quotas: Record<AgentName, QuotaSource> = {
  codex: { account: codexAccount, kept: keptCodexReadings, latest: codexReadings },
  claude: { account: claudeAccount, kept: claudeReadings, latest: claudeReadings },
};
