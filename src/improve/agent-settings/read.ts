import { dirname } from 'node:path';
import { agents } from '../../agents/registry.ts';
import type { AgentChange } from '../../config/change.ts';
import { keyPathOf } from '../../config/change.ts';
import type { SettingsDocument } from '../../system/documents/settings-document.ts';
import { parseSettings, readSettings, valueIn } from '../../system/documents/settings-document.ts';
import { readExactly } from '../../system/documents/user-file.ts';
import { UserError } from '../../system/errors.ts';
import { collect } from '../../system/files.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { refuseUnlisted } from './allowed.ts';

function documentOf(agent: AgentName): SettingsDocument {
  const { path, syntax } = agents[agent].settings.file;
  return { file: path(), syntax, text: readExactly(path()) };
}

/** Null also where the file cannot be read, so that a damaged file does not stop a report. */
export function agentSetting(agent: AgentName, path: string[]): unknown {
  const { file } = agents[agent].settings;
  return valueIn(readSettings(file.path(), file.syntax), path);
}

/** The change's value in the document. For an instruction, that is its sentence if the text has it, and else null. */
export function valueOfChange(change: AgentChange, document: SettingsDocument): unknown {
  const value = valueIn(parseSettings(document), keyPathOf(change));
  if (change.kind === 'agent') return value;
  const sentence = change.to ?? change.from ?? '';
  return typeof value === 'string' && value.includes(sentence) ? sentence : null;
}

/** Refuses a change that may not be written, or that was made in the file of another home. */
export function documentFor(change: AgentChange): SettingsDocument {
  refuseUnlisted(change);
  const document = documentOf(change.agent);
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
