import { existsSync } from 'node:fs';
import type { ThreadHistory } from '../../agents/registry.ts';
import { agents } from '../../agents/registry.ts';
import { currentThread } from '../../runner/resumed.ts';
import { realFolder } from '../../runner/workspace/root.ts';
import { UserError } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { truncate } from '../../system/text.ts';
import { threadStore } from '../../threads/catalog.ts';
import { isUuid } from '../../threads/id.ts';

export interface PickedThread extends ThreadHistory {
  cwd: string;
}

/** A title is the catalog's, or the name that the thread has in Codex. */
function idsTitled(title: string): string[] {
  const catalog = threadStore.list().items.map((thread): [string, string] => [thread.threadId, thread.title]);
  return [...catalog, ...agents.codex.supervision.readThreadNames()].flatMap(([id, name]) =>
    name === title ? id : [],
  );
}

async function locate(threadId: string): Promise<PickedThread[]> {
  const history = await agents.codex.supervision.readThreadHistory(threadId);
  const cwd = history?.turns.at(-1)?.cwd ?? history?.cwd;
  return history && cwd ? [{ ...history, cwd: existsSync(cwd) ? realFolder(cwd) : cwd }] : [];
}

/** The one Codex thread in this folder with this whole id or exact title. */
export async function pickThread(name: string, folder: string): Promise<PickedThread> {
  const named = isUuid(name) ? [name.toLowerCase()] : idsTitled(name);
  const ids = new Set(named.map((id) => currentThread(id)?.threadId ?? id));
  const found = (await Promise.all([...ids].map(locate))).flat();
  const here = found.filter(({ cwd }) => isInside(cwd, folder));
  const shown = `"${truncate(name, 80)}"`;
  if (here.length > 1) {
    const list = here.map(({ threadId }) => threadId).slice(0, 5);
    throw new UserError(
      `${here.length} threads in ${folder} have the title ${shown}: ${list.join(', ')}.`,
      'Name one by its id.',
    );
  }
  if (here[0]) return { ...here[0], cwd: realFolder(here[0].cwd) };
  if (found[0]) {
    throw new UserError(
      `Thread ${shown} works in ${found[0].cwd}, not in ${folder}.`,
      'If that is the one, name its folder as "cwd".',
    );
  }
  throw new UserError(
    `Codex has no thread with the id or the exact title ${shown}.`,
    '"tandem threads list" shows the ones that Tandem knows.',
  );
}
