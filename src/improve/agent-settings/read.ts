import { agents } from '../../agents/registry.ts';
import type { SettingsDocument } from '../../system/documents/settings-document.ts';
import { parseSettings, valueIn } from '../../system/documents/settings-document.ts';
import { readExactly } from '../../system/documents/user-file.ts';
import { collect } from '../../system/files.ts';
import type { AgentName } from '../../system/vocabulary.ts';

export function documentOf(agent: AgentName): SettingsDocument {
  const { path, syntax } = agents[agent].settings.file;
  return { file: path(), syntax, text: readExactly(path()) };
}

/** Null also where the file cannot be read, so that a damaged file does not stop a report. */
export function agentSetting(agent: AgentName, path: string[]): unknown {
  const [settings] = collect([agent], () => parseSettings(documentOf(agent))).items;
  return valueIn(settings, path);
}
