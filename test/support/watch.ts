import { existsSync, readFileSync, renameSync } from 'node:fs';
import { vi } from 'vitest';
import { stopWatcher, watcherStatus } from '../../src/workflows/supervise/service.ts';
import { readWatches, removeWatch } from '../../src/workflows/supervise/watch.ts';
import { Rollout } from './history.ts';
import { filesUnder, put, readJsonFile } from './scratch.ts';
import { createWorld } from './world.ts';

export const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 50 });

/** A scratch machine whose watcher and detached turns end with the test. */
export function watchWorld(options?) {
  const world = createWorld(options);
  world.cleanups.push(async () => {
    // The test may have turned to another home since.
    vi.stubEnv('HOME', world.home);
    vi.stubEnv('TANDEM_HOME', undefined);
    for (const { watchId } of readWatches().items) await removeWatch(watchId);
    await stopWatcher();
    const jobs = filesUnder(world.tandemPath('jobs')).filter((file) => file.endsWith('.json'));
    for (const { jobId, outcome } of jobs.map(readJsonFile))
      if (!outcome) await world.tandem(['jobs', 'cancel', jobId]);
  });
  /** Read from the file, since a command would revive the watcher. */
  const stored = (watchId) => readJsonFile(world.tandemPath('watches', `${watchId}.json`));
  const service = () => world.json(['watch', 'service', 'status']);
  /** Waits in this process, which is far cheaper, and only then asks the command. */
  const serviceIs = (state) => until(async () => watcherStatus().state === state && (await service()).state === state);
  return {
    ...world,
    stored,
    service,
    serviceIs,
    supervise: async (...args) => (await world.json(['supervise', '--goal=the tests pass', ...args])).watchId,
    wait: (watchId) => world.ok(['watch', 'wait', watchId, '--timeout=60s']),
    /** Resolves with the watch's event of this number, once it passes the test. */
    event: (watchId, number, test = (_) => true) =>
      until(() => stored(watchId).events.find((event, index) => index === number - 1 && test(event))),
    /** Dates the last change of each event this long ago. Nothing else may be editing the watch. */
    ageEvents(watchId, ms) {
      const watch = stored(watchId);
      for (const event of watch.events) event.since = new Date(Date.now() - ms).toISOString();
      const file = world.tandemPath('watches', `${watchId}.json`);
      renameSync(put(`${file}.aged`, watch), file);
    },
    async killWatcher() {
      process.kill(watcherStatus().pid, 'SIGKILL');
      await serviceIs('dead');
    },
    everythingStored: () =>
      filesUnder(world.tandemPath())
        .filter((file) => !file.startsWith(world.tandemPath('runtime')))
        .map((file) => (existsSync(file) ? readFileSync(file, 'utf8') : ''))
        .join('\n'),
  };
}

/** For threads that exist only as a history: a Codex that does nothing but name its version. */
export function addIdleCodex(world) {
  put(`${world.bin}/codex`, '#!/bin/sh\n[ "$1" = --version ] && echo codex-cli 0.177.4\n');
}

/** A thread as Codex's TUI writes it. Its records are dated now, and each step saves the file. */
export function tuiThread(world, cwd = world.project) {
  const rollout = new Rollout({ at: Date.now(), cwd, source: 'cli' });
  const step = (write) => {
    rollout.now = Math.max(rollout.now + 1, Date.now());
    write();
    rollout.save(world);
    return thread;
  };
  const thread = {
    id: rollout.id,
    rollout,
    begin: (sandbox?) => step(() => rollout.begin({ at: rollout.now, sandbox })),
    say: (message) => step(() => rollout.event('agent_message', { message })),
    add: (type, payload) => step(() => rollout.add(type, payload)),
    end: (fields?) => step(() => rollout.event('task_complete', { last_agent_message: 'x', ...fields })),
    turn: (answer, sandbox?) => thread.begin(sandbox).say(answer).end(),
  };
  return thread;
}
