// Reads what a comparison is of from the words of its command.

import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { agents } from '../../agents/registry.ts';
import { type AgentChange, type Change, changeTarget, type SettingChange } from '../../config/change.ts';
import { findSetting, valueAt } from '../../config/keys.ts';
import { readConfig } from '../../config/store.ts';
import { refuseOpposite, refuseUnlisted, writableKey } from '../../improve/agent-settings/allowed.ts';
import { agentSetting } from '../../improve/agent-settings/read.ts';
import { REVIEW_SKILL } from '../../improve/paired/offer.ts';
import type { PairedComparison } from '../../improve/paired/record.ts';
import { parseSettings, valueIn } from '../../system/documents/settings-document.ts';
import { UserError } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';
import { truncate } from '../../system/text.ts';
import { parseJsonAs, validate } from '../../system/validate.ts';
import { type AgentName, EFFORTS, modelNameSchema } from '../../system/vocabulary.ts';

/** The change to compare, and the advice that it comes from if it does. */
export type Subject = Pick<PairedComparison, 'candidateId' | 'title'> & { changes: Change[]; agent?: AgentName };

/** The command's options. Those that can hold a command or a secret are never stored. */
export interface Asked {
  agent?: AgentName;
  check?: string;
  setup?: string;
  /** A file in the form of the agent's own. */
  settings?: string;
  mcp?: string[];
  pairs?: number;
}

/** The agent's own key for each of `model`, `effort` and `subagent-model`. */
export const shortKeysOf = (agent: AgentName): Record<string, string> =>
  Object.fromEntries(
    agents[agent].settings.file.writable.flatMap(({ comparedAs, path }) =>
      comparedAs ? [[comparedAs, path.join('.')]] : [],
    ),
  );

export const USAGE = 'Run "tandem compare effort=low", or name a model: "tandem compare model=NAME".';
const UNFIT = 'Nothing was run; give a value that fits.';

function agentChange(agent: AgentName, name: string, text: string): AgentChange {
  const { label, settings } = agents[agent];
  const [short, key = name] = Object.entries(shortKeysOf(agent)).find((names) => names.includes(name)) ?? [];
  const path = key.split('.');
  const change: AgentChange = { kind: 'agent', agent, path, from: agentSetting(agent, path), to: text };
  if (short) {
    validate<string>(short === 'effort' ? z.enum(EFFORTS) : modelNameSchema, text, `The ${short}`, UNFIT);
    if (short === 'effort') settings.refuseUnsupported({ effort: text });
    return change;
  }
  if (writableKey({ ...change, isElement: true })) Object.assign(change, { isElement: true, from: null });
  const values = writableKey(change)?.values;
  if (!values) {
    const known = [
      ...Object.keys(shortKeysOf(agent)),
      'instruction',
      ...settings.file.writable.flatMap(({ path, onlyTo, comparedAs }) =>
        comparedAs || onlyTo?.length === 0 ? [] : path.join('.'),
      ),
    ];
    throw new UserError(
      `There is no setting "${truncate(name, 80)}" to compare for ${label}.`,
      `Name one of ${known.join(', ')}, or another --agent, or give a file with --settings.`,
    );
  }
  const readings = [text, parseJsonAs(z.unknown(), text), { serverName: text }];
  change.to = validate(
    values,
    readings.find((value) => values.safeParse(value).success) ?? text,
    `The value of ${name}`,
    UNFIT,
  );
  refuseOpposite(change);
  return change;
}

function changeOf(word: string, { agent = 'codex', check }: Asked): Change {
  const [, name, to] = word.match(/^([^=]+)=(.+)$/s) ?? [];
  if (name === undefined || to === undefined) throw new UserError(`"${truncate(word, 80)}" is not KEY=VALUE.`, USAGE);
  if (name === 'instruction') {
    const change: AgentChange = { kind: 'instruction', agent, from: null, to };
    refuseUnlisted({ ...change, agent: 'codex' });
    return change;
  }
  // Tandem runs Codex's reviews, so it is Tandem's settings that choose their model.
  const isOurs = agent === 'codex' && !check && ['model', 'effort'].includes(name);
  const key = isOurs ? `skills.${REVIEW_SKILL}.${name}` : name;
  if (!findSetting(key)) return agentChange(agent, name, to);
  return { kind: 'setting', key, from: valueAt(readConfig().stored, key) ?? null, to } satisfies SettingChange;
}

const nameOf = (change: Change): string =>
  change.kind === 'setting' ? change.key : change.kind === 'agent' ? change.path.join('.') : change.kind;

/** The MCP server that a change switches off. */
export const serverOf = ({ to }: Change): unknown => valueIn(to, ['serverName']);

/** Reads words such as `effort=low` or `model.codex.primary.id=NAME`. */
export function subjectOf(assignments: string[], asked: Asked): Subject {
  const changes = assignments.map((word) => changeOf(word, asked)).sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
  const twice = changes.find((change, index) =>
    changes.slice(0, index).map(changeTarget).includes(changeTarget(change)),
  );
  if (twice) throw new UserError(`${nameOf(twice)} is given twice.`, 'Give each setting one value.');
  const same = changes.find(({ kind, from, to }) => kind === 'agent' && from === to);
  if (same) throw new UserError(`${changeTarget(same)} has that value already.`, 'Name another value.');
  const words = changes.map((change) => `${nameOf(change)}=${serverOf(change) ?? change.to}`);
  if (asked.settings) words.push(`settings=${resolve(asked.settings)}`);
  if (words.length === 0) throw new UserError('Nothing is named to compare.', USAGE);
  const isOurs = !asked.settings && changes.every(({ kind }) => kind === 'setting');
  const whose = isOurs ? '' : `${asked.agent ?? 'codex'}:`;
  return { candidateId: `compare:${whose}${words.join(',')}`, title: `Set ${words.join(' and ')}`, changes };
}

export function readComparedSettings(agent: AgentName, file: string): object {
  const text = readText(file);
  if (text === undefined) throw new UserError(`${file} does not exist.`, 'Name a file of settings.');
  const settings = parseSettings({ file, syntax: agents[agent].settings.file.syntax, text });
  if (agent === 'claude' || !settings.hooks) return settings;
  throw new UserError(
    `${file} has hooks, and Codex silently skips a hook that you have not trusted in its own config.`,
    'Leave them out.',
  );
}
