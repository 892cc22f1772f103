// A clock that can jump ahead, so that a cache expires without anyone waiting for it. The agents cannot be told the
// time, so the jumps are written into their histories afterwards, and Tandem runs with its own clock moved as far.
import { readFileSync, writeFileSync } from 'node:fs';
import { filesUnder, repoPath } from '../scratch.ts';

/** What the agents run with, and so their hooks: the time at which their newest records are still dated. */
export const REAL_TIME = { NODE_OPTIONS: undefined, TANDEM_TEST_FAULT: undefined };

export function createClock(world) {
  const jumps = [];
  /** How much of each history has been dated already. */
  const dated = new Map();
  const shiftAt = (time) => jumps.reduce((sum, { at, ms }) => (at <= time ? sum + ms : sum), 0);
  const shifted = (time) => time + shiftAt(time);
  const redate = (text) =>
    text
      .replace(/(?<="timestamp":")[\dT:.-]+Z/g, (iso) => new Date(shifted(Date.parse(iso))).toISOString())
      .replace(/(?<="(?:started|completed)_at":)\d{10}\b/g, (seconds) =>
        Math.floor(shifted(seconds * 1000 + 999) / 1000),
      )
      .replace(/(?<="(?:started|completed)_at_ms":)\d{13}\b/g, (ms) => shifted(Number(ms)));

  return {
    now: () => shifted(Date.now()),
    jump(minutes) {
      jumps.push({ at: Date.now(), ms: minutes * 60_000 });
      world.env.NODE_OPTIONS = `--require "${repoPath('test', 'support', 'faults', 'preload.cjs')}"`;
      world.env.TANDEM_TEST_FAULT = JSON.stringify({ shiftMs: shiftAt(Infinity) });
    },
    /** Call it while no agent runs. */
    dateHistories() {
      const files = [world.claudePath('projects'), world.codexPath('sessions')].flatMap(filesUnder);
      for (const file of files.filter((path) => path.endsWith('.jsonl'))) {
        const text = readFileSync(file, 'utf8');
        const done = dated.get(file) ?? 0;
        if (text.length > done) writeFileSync(file, text.slice(0, done) + redate(text.slice(done)));
        dated.set(file, text.length);
      }
    },
  };
}
