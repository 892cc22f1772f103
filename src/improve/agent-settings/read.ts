import { dirname, isAbsolute } from 'node:path';
import { agents } from '../../agents/registry.ts';
import type { Rival } from '../../agents/settings-file.ts';
import { type AgentChange, elementOf, keyPathOf, projectOf } from '../../config/change.ts';
import type { SettingsDocument } from '../../system/documents/settings-document.ts';
import { isSameValue, parseSettings, readSettings, valueIn } from '../../system/documents/settings-document.ts';
import { readExactly } from '../../system/documents/user-file.ts';
import { UserError } from '../../system/errors.ts';
import { collect } from '../../system/files.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { refuseUnlisted } from './allowed.ts';

function fileOf(agent: AgentName, project?: string): string | undefined {
  const { file } = agents[agent].settings;
  if (project === undefined) return file.path();
  return isAbsolute(project) ? file.projectPath(project) : undefined;
}

function documentOf(agent: AgentName, project?: string): SettingsDocument {
  const { label, settings } = agents[agent];
  const file = fileOf(agent, project);
  if (file) return { file, syntax: settings.file.syntax, text: readExactly(file) };
  throw new UserError(
    `${label}'s project ${project} is not an absolute path.`,
    'Nothing was changed. If you want this change, make it by hand.',
  );
}

/** Null also where the file cannot be read, so that a damaged file does not stop a report. */
export function agentSetting(agent: AgentName, path: string[], project?: string): unknown {
  const file = fileOf(agent, project);
  return file ? valueIn(readSettings(file, agents[agent].settings.file.syntax), path) : null;
}

/** The change's value in the document. A sentence or an element is its own value if the key has it, and else null. */
export function valueOfChange(change: AgentChange, document: SettingsDocument): unknown {
  const value = valueIn(parseSettings(document), keyPathOf(change));
  const element = elementOf(change);
  if (element) return Array.isArray(value) && value.some((other) => isSameValue(other, element)) ? element : null;
  if (change.kind === 'agent') return value;
  const sentence = change.to ?? change.from ?? '';
  return typeof value === 'string' && value.includes(sentence) ? sentence : null;
}

/** Refuses a change that may not be written, or that was made in the file of another home. */
export function documentFor(change: AgentChange): SettingsDocument {
  refuseUnlisted(change);
  const document = documentOf(change.agent, projectOf(change));
  if (change.file === undefined || change.file === document.file) return document;
  const { label, settings } = agents[change.agent];
  throw new UserError(
    `This change was made in ${change.file}, and ${label} now uses ${document.file}.`,
    `Nothing was changed. Set ${settings.file.homeVariable} to ${dirname(change.file)} and try again.`,
  );
}

/** Undefined where that cannot be known, as when the file is damaged. */
export function valueIfKnown(change: AgentChange): unknown {
  return collect([change.agent], () => valueOfChange(change, documentFor(change))).items[0];
}

/** The places that win over the change with another value, for sessions that start in these folders. */
export async function rivalsOf(change: AgentChange, folders: string[], isDryRun: boolean): Promise<Rival[]> {
  const { file } = agents[change.agent].settings;
  const rivals = await file.rivals(keyPathOf(change), folders, isDryRun, projectOf(change));
  const agrees = (value: unknown): boolean =>
    change.kind === 'instruction' ? String(value).includes(change.to ?? '') : String(value) === String(change.to);
  // The lists of all files are joined, so none overrides another.
  return rivals.filter(({ value }) => value !== null && !Array.isArray(value) && !agrees(value));
}
