// Works out the edits of an agent's file before anything is recorded or written.

import { statSync } from 'node:fs';
import { DEFAULT_DAYS } from '../../analyze/slice.ts';
import type { WindowOptions } from '../../analyze/window.ts';
import type { AgentChange, Change } from '../../config/change.ts';
import { changeTarget, isAgentChange, keyPathOf, projectOf } from '../../config/change.ts';
import { repositoryOf } from '../../log/project.ts';
import { recordsBetween } from '../../log/store.ts';
import type { SettingsDocument } from '../../system/documents/settings-document.ts';
import { editBetween } from '../../system/documents/text-edit.ts';
import { refuseReadOnly } from '../../system/documents/user-file.ts';
import { UserError } from '../../system/errors.ts';
import { groupBy } from '../../system/groups.ts';
import { DAY_MS } from '../../system/time.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { refuseOpposite } from './allowed.ts';
import { emptinessBefore } from './emptiness.ts';
import { documentFor, rivalsOf } from './read.ts';
import { changedText } from './write.ts';

/** The present folder, and those in which the agent worked during the window, whatever the report was narrowed to. */
function foldersOf(agent: AgentName, { days = DEFAULT_DAYS, until = Date.now(), unstored }: WindowOptions): string[] {
  const logged = recordsBetween('"cwd"', Math.max(0, until - days * DAY_MS), until);
  const folders = [...logged, ...(unstored?.rows ?? [])].flatMap((row) =>
    (row.agent ?? 'codex') === agent && typeof row.cwd === 'string' ? row.cwd : [],
  );
  return [...new Set([process.cwd(), ...folders.sort()])];
}

async function refuseOverridden(change: AgentChange, folders: string[], isDryRun: boolean): Promise<void> {
  const project = projectOf(change);
  const reached = project ? [project, ...folders.filter((folder) => repositoryOf(folder) === project)] : folders;
  const [rival] = await rivalsOf(change, reached, isDryRun);
  if (!rival) return;
  throw new UserError(
    `${changeTarget(change)} would be overridden by ${rival.source}.`,
    `Nothing was changed. ${rival.remedy ?? 'Make the change there, or remove that setting and try again.'}`,
  );
}

function refuseMissingProject(change: AgentChange): void {
  const project = projectOf(change);
  if (project === undefined || statSync(project, { throwIfNoEntry: false })?.isDirectory()) return;
  throw new UserError(`The project ${project} is gone.`, 'Nothing was changed. Run "tandem suggest" for fresh advice.');
}

/**
 * Refuses the changes unless each can be made and would take effect, and adds to each what its undo needs. `window` is
 * that of the evidence, and `applied` are the changes that were applied and not undone.
 */
export async function planAgentChanges(
  changes: Change[],
  applied: Change[],
  window: WindowOptions = {},
  isDryRun = false,
): Promise<Change[]> {
  for (const [agent, own] of groupBy(changes.filter(isAgentChange), ({ agent }) => agent)) {
    const folders = foldersOf(agent, window);
    for (const change of own) {
      // Only an undo may switch something back on, or remove from a list.
      refuseOpposite(change);
      refuseMissingProject(change);
    }
    // Overrides are checked once for each key, because asking Codex for them starts a process.
    const byKey = new Map(own.map((change) => [JSON.stringify([projectOf(change), keyPathOf(change)]), change]));
    for (const change of byKey.values()) await refuseOverridden(change, folders, isDryRun);
  }
  // Each edit starts from the text that the one before it leaves.
  const edited = new Map<string, SettingsDocument>();
  const earlier = applied.filter(isAgentChange);
  return changes.map((change) => {
    if (!isAgentChange(change)) return change;
    const stored = documentFor(change);
    const document = edited.get(stored.file) ?? stored;
    refuseReadOnly(document.file);
    const text = changedText(change, document);
    edited.set(document.file, { ...document, text });
    const planned: AgentChange = {
      ...change,
      file: document.file,
      textEdit: editBetween(document.text ?? '', text),
      ...emptinessBefore(change, document, earlier),
    };
    earlier.push(planned);
    return planned;
  });
}
