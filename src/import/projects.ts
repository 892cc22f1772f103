// Finds a turn's project when its folder is gone, by what other turns tell of the same repository.
import { basename, relative, sep } from 'node:path';
import type { SeenTurn } from '../agents/history.ts';
import { repositoryOf } from '../log/project.ts';
import { codexPath } from '../system/home.ts';

/** Codex keeps its worktrees in `worktrees/ID/NAME` of its home, where NAME is the repository's. */
function codexWorktreeName(cwd: string, folder: string): string | undefined {
  return cwd.startsWith(folder) ? relative(folder, cwd).split(sep)[1] : undefined;
}

/** Whether only other turns can tell this one's project. */
export function hasLostRepository({ row: { cwd }, remote }: SeenTurn): boolean {
  return !(cwd && repositoryOf(cwd)) && Boolean(remote || (cwd && codexWorktreeName(cwd, codexPath('worktrees'))));
}

/** Sets each turn's `project`, and adds to `repositories` the remotes of those that are still on disk. */
export function assignProjects(turns: SeenTurn[], repositories: Record<string, string>): void {
  for (const { row, remote } of turns) {
    row.project = row.cwd && repositoryOf(row.cwd);
    if (remote && row.project) repositories[remote] ??= row.project;
  }
  const known = [...new Set([...Object.values(repositories), ...turns.flatMap(({ row }) => row.project ?? [])])];
  const worktrees = codexPath('worktrees');
  const byName = (name: string): string => {
    const [only, second] = known.filter((path) => basename(path) === name);
    return only && !second ? only : codexPath('worktrees', name);
  };
  for (const { row, remote } of turns) {
    const name = row.cwd && codexWorktreeName(row.cwd, worktrees);
    row.project ??= repositories[remote ?? ''] ?? (name ? byName(name) : undefined);
    if (row.project === row.cwd) row.project = undefined;
  }
}
