// What may be written to an agent's file. Lists and decisions are read from disk, so nothing that they say is trusted.

import { agents } from '../../agents/registry.ts';
import type { WritableKey } from '../../agents/settings-file.ts';
import { type AgentChange, changeTarget } from '../../config/change.ts';
import { UserError } from '../../system/errors.ts';
import { truncate } from '../../system/text.ts';

const SENTENCE = /^[^\s\p{C}]\P{C}{0,999}$/u;

export function writableKey(change: AgentChange): WritableKey | undefined {
  if (change.kind === 'instruction') return undefined;
  const isMatch = ({ path, isList }: WritableKey): boolean =>
    !isList === !change.isElement &&
    path.length === change.path.length &&
    path.every((key, depth) => key === '*' || key === change.path[depth]);
  return agents[change.agent].settings.file.writable.find(isMatch);
}

function refuse(change: AgentChange, what: string): never {
  throw new UserError(
    `Tandem does not ${what} ${truncate(changeTarget(change), 200)}.`,
    'Nothing was changed. If you want this change, make it by hand.',
  );
}

/** Holds for an apply and for its undo alike. */
export function refuseUnlisted(change: AgentChange): void {
  const values = [change.from, change.to].filter((value) => value !== null);
  if (change.kind === 'instruction') {
    if (change.agent === 'claude') refuse(change, 'edit');
    if (values.length !== 1 || !SENTENCE.test(String(values[0])))
      refuse(change, 'add anything but one line of text to');
    return;
  }
  const key = writableKey(change) ?? refuse(change, 'edit');
  if (key.isList && values.length !== 1) refuse(change, 'replace');
  if (!values.every((value) => key.values.safeParse(value).success))
    refuse(change, 'recognise the old or the new value of');
}

/** Advice may switch something off or add a sentence or an element, and only an undo may do the opposite. */
export function refuseOpposite(change: AgentChange): void {
  const { onlyTo, isList } = writableKey(change) ?? {};
  if (isList && change.to === null) refuse(change, 'remove');
  if (change.kind === 'instruction' && change.to === null) refuse(change, 'remove your text from');
  if (onlyTo && !onlyTo.includes(change.to)) refuse(change, `choose "${change.to ?? 'not set'}" for`);
}
