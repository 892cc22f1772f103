import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesUnder, put } from './scratch.ts';

/** Files and git in one folder of a scratch machine. */
export function folderIn(world, root = world.project) {
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
  const git = async (...args) => (await world.run('git', [...identity, ...args], { cwd: root, reject: true })).stdout;
  const write = (files) => {
    for (const [path, content] of Object.entries(files)) put(join(root, path), content);
  };
  return {
    root,
    git,
    write,
    path: (path) => join(root, path),
    read: (path) => readFileSync(join(root, path), 'utf8'),
    async commit(files) {
      write(files);
      await git('init', '-q');
      await git('add', '-A');
      await git('commit', '-qm', 'work');
    },
    /** Every byte of the repository: index, objects, refs and stash. */
    gitState: () =>
      filesUnder(join(root, '.git')).map((file) => [file, createHash('sha1').update(readFileSync(file)).digest('hex')]),
  };
}
