// A case is a folder: usage.jsonl, requests.jsonl, threads.jsonl, config.json, the agents' own codex.toml and claude.json,
// and rollouts.json (the threads that Codex has), each optional.
import { existsSync, readFileSync } from 'node:fs';
import { requestFileOf } from '../../src/log/store.ts';
import { put, repoPath } from './scratch.ts';
import { createWorld } from './world.ts';

/** Where the window of every case ends. */
export const until = Date.parse('2026-05-20T00:00:00Z');
export const fixture = (...parts) => repoPath('fixtures', 'analyze-rules', ...parts);

export function load(rule, name) {
  const world = createWorld();
  const read = (file) => (existsSync(fixture(rule, name, file)) ? readFileSync(fixture(rule, name, file), 'utf8') : '');
  put(world.tandemPath('logs', 'usage-2026-05-19.jsonl'), read('usage.jsonl'));
  put(world.tandemPath('config.json'), read('config.json') || {});
  if (read('requests.jsonl')) put(requestFileOf('2026-05-19'), read('requests.jsonl'));
  if (read('codex.toml')) put(world.codexPath('config.toml'), read('codex.toml'));
  if (read('claude.json')) put(world.claudePath('settings.json'), read('claude.json'));
  for (const line of read('threads.jsonl').split('\n').filter(Boolean)) world.addThread(JSON.parse(line));
  for (const id of JSON.parse(read('rollouts.json') || '[]')) {
    put(world.codexPath('sessions', '2026', '05', '19', `rollout-2026-05-19T10-00-00-${id}.jsonl`), '');
  }
  return world;
}
