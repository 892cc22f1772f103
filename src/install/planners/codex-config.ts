import { existsSync } from 'node:fs';
import { refuseReadOnly, rewriteUserFile } from '../../system/documents/user-file.ts';
import { targetOf } from '../../system/write.ts';
import { type InstallRecord, makeParents } from '../record.ts';
import type { SetupStep } from '../resource.ts';
import type { PlannedEdit } from './json-file.ts';

/** Without a text, the file stays as it is. */
export interface TomlEdit {
  change?: PlannedEdit;
  text?: string;
}

/** The step for one of Tandem's tables in a config.toml. `edit` reads the file each time that it is called. */
export function planCodexConfig(path: string, edit: () => TomlEdit): SetupStep[] {
  const { change } = edit();
  if (!change || change.action === 'keep') return change ? [{ ...change, path }] : [];
  refuseReadOnly(path);
  const apply = (record: InstallRecord): void => {
    // A running Codex may have changed the file since the plan.
    const { text } = edit();
    if (text === undefined) return;
    const { wasCreated } = record.codexConfigs[path] ?? { wasCreated: !existsSync(path) };
    // `makeParents` saves the record, so this is known even if the process is killed just after the write.
    record.codexConfigs[path] = { wasCreated };
    makeParents(targetOf(path), record);
    rewriteUserFile(path, text === '' && wasCreated ? null : text);
    if (!/--agent=claude|hooks\.json:pre_model_request/.test(text)) delete record.codexConfigs[path];
  };
  return [{ ...change, path, apply }];
}
