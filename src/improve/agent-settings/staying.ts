import { isDeepStrictEqual } from 'node:util';
import { type AgentChange, isAgentChange } from '../../config/change.ts';
import { readLedger } from '../decisions/ledger.ts';
import { valueIfKnown } from './read.ts';

/** The applied changes still in the agents' settings, newest first. Uninstall lists them, as it does not undo them. */
export function stayingChanges(): { candidateId: string; changes: AgentChange[] }[] {
  const applied = readLedger().items.filter(({ decision, undoneAt }) => decision === 'applied' && !undoneAt);
  const stays = (change: AgentChange): boolean => {
    const value = valueIfKnown(change);
    return value === undefined || isDeepStrictEqual(value, change.to);
  };
  return applied
    .toReversed()
    .map(({ candidateId, changes }) => ({ candidateId, changes: changes.filter(isAgentChange).filter(stays) }))
    .filter(({ changes }) => changes.length > 0);
}
