// A history of tiny coding tasks, whose check needs an installed dependency.
import { folderIn } from './repository.ts';

export const CHECK = 'sh check.sh';
export const solutionOf = (task) => `echo ${task} > src/${task}.js`;
/** The task that a request is about. */
export const taskIn = (text) => text.match(/Make (part\d+) hold its SECRET name/)?.[1];

/** After its first commit, each one adds `src/partN.js` and a test of it. */
export async function historyOfTasks(world, tasks) {
  const repository = folderIn(world);
  await repository.commit({
    '.gitignore': 'node_modules\nCLAUDE.local.md\n',
    'check.sh': 'for test in test/*.sh; do sh node_modules/runner/run.sh "$test" || exit 1; done',
    'src/start.js': '',
    'test/start.sh': 'true',
  });
  repository.write({ 'node_modules/runner/run.sh': 'sh "$1"' });
  for (const task of Array.from({ length: tasks }, (_, index) => `part${index}`)) {
    repository.write({ [`src/${task}.js`]: `${task}\n`, [`test/${task}.sh`]: `grep -q ${task} src/${task}.js` });
    await repository.git('add', '-A');
    await repository.git('commit', '-qm', `Make ${task} hold its SECRET name\n\nSigned-off-by: Someone Real`);
  }
  return repository;
}
