// When and how the measuring of an applied change came to an end.

import { isDeepStrictEqual } from 'node:util';
import type { AgentChange, SettingChange } from '../../config/change.ts';
import { changeTarget, isAgentChange, settingChanges, settingOf } from '../../config/change.ts';
import { valueAt } from '../../config/keys.ts';
import type { Config } from '../../config/store.ts';
import { otherHomeOf } from '../agent-settings/homes.ts';
import { valueIfKnown } from '../agent-settings/read.ts';
import type { Edit } from '../decisions/edits.ts';
import type { LedgerEntry } from '../decisions/ledger.ts';
import { overlap, reachOf } from './reach.ts';

export interface Records {
  config: Config;
  ledger: LedgerEntry[];
  edits: Edit[];
}

export interface Ending {
  /** `joined` means that the change is still in force, but another now works on the same turns. */
  how: 'undone' | 'replaced' | 'joined';
  /** Unknown when the file was edited directly. */
  ts?: string;
  /** Later advice took the setting further. */
  isByAdvice?: true;
  /** The setting that joined it. */
  key?: string;
}

/** The first later change by hand of the same setting, or of another that shapes the same turns. */
function firstEdit(entry: LedgerEntry, { config, edits }: Records): Ending | undefined {
  const own = settingChanges(entry.changes);
  const reach = reachOf(own, config.settings);
  const isOwn = ({ key }: SettingChange): boolean => own.some((change) => change.key === key);
  const shapesTurns = (change: SettingChange): boolean =>
    settingOf(change)?.trial !== undefined && overlap(reach, reachOf([change], config.settings));
  for (const { ts, changes } of own.length > 0 ? edits : []) {
    if (Date.parse(ts) <= Date.parse(entry.ts)) continue;
    if (settingChanges(changes).some(isOwn)) return { how: 'replaced', ts };
    const other = settingChanges(changes).find(shapesTurns);
    if (other) return { how: 'joined', ts, key: other.key };
  }
  return undefined;
}

const lastingChanges = ({ changes }: LedgerEntry): (SettingChange | AgentChange)[] => [
  ...settingChanges(changes),
  ...changes.filter(isAgentChange),
];

/** One sentence does not replace another, although both go into the same key. */
const targetOf = (change: SettingChange | AgentChange): string =>
  change.kind === 'instruction' ? String(change.to) : changeTarget(change);

function lossOfForce(entry: LedgerEntry, { config, ledger }: Records): Ending | undefined {
  if (entry.undoneAt) return { how: 'undone', ts: entry.undoneAt };
  const lasting = lastingChanges(entry);
  const isAt = (side: 'from' | 'to'): boolean =>
    lasting.every((change) => {
      const value = isAgentChange(change) ? valueIfKnown(change) : (valueAt(config.stored, change.key) ?? null);
      // A file that cannot be read is taken to be as the apply left it.
      return isDeepStrictEqual(value === undefined ? change.to : value, change[side]);
    });
  const targets = lasting.map(targetOf);
  const successor = ledger
    .slice(ledger.indexOf(entry) + 1)
    .filter((later) => otherHomeOf(later) === otherHomeOf(entry))
    .find((later) => !later.undoneAt && lastingChanges(later).some((change) => targets.includes(targetOf(change))));
  if (successor) return { how: 'replaced', ts: successor.ts, isByAdvice: true };
  return isAt('to') ? undefined : { how: isAt('from') ? 'undone' : 'replaced' };
}

/** Undefined while the change is measured. */
export function endingOf(entry: LedgerEntry, records: Records): (Ending & { canBeUndone: boolean }) | undefined {
  const [loss, edit] = [lossOfForce(entry, records), firstEdit(entry, records)];
  if (!loss) return edit && { ...edit, canBeUndone: true };
  const isEditFirst = edit?.ts && Date.parse(edit.ts) < (loss.ts ? Date.parse(loss.ts) : Infinity);
  return { ...loss, ts: isEditFirst ? edit.ts : loss.ts, canBeUndone: false };
}
