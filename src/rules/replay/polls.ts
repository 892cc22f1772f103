// Which of Codex's polls would not have been made with the hook that holds them, or with a long wait for subagents.
import { holdMs, LONGEST_HOLD_MS, SUBAGENT_WAIT_MS } from '../../config/poll-waits.ts';
import type { Fixes } from './fixes.ts';
import type { Columns } from './recording.ts';

/** The values of the column `poll`. */
export const POLL = { none: 0, command: 1, subagent: 2 };

type Sizes = [least: number, most: number];
// The log keeps no text, so Codex's fixed replies are known by their sizes in bytes, as measured on 0.142.5 to 0.177.4.
// A reply of another size counts as news, so a change of wording makes the replay promise less.
const COMMAND_STILL_RUNS: Sizes = [111, 116];
const COMMAND_STILL_RUNS_AS_JSON: Sizes = [146, 157];
const SCRIPT_PRINTED_NOTHING: Sizes = [47, 49];
const SCRIPT_STILL_RUNS: Sizes = [60, 65];
/** Only the newer kind of subagent, which is the kind that has a setting for its wait, times out with this reply. */
const SUBAGENT_STILL_RUNS: Sizes = [46, 46];

const isOf = (bytes: number, [least, most]: Sizes): boolean => bytes >= least && bytes <= most;

/** A request, with the size of the tool output that followed it. */
interface Step {
  poll: number;
  /** Until the next request, or without end for the last. */
  ms: number;
  replyBytes: number;
}

/**
 * The hook's holds add up in `heldMs`, and a later poll is dropped if they cover its whole duration. A poll that
 * brought output stays, and so does the last of a run, after which the model did something else.
 */
function dropHeld(steps: Step[], dropped: Set<number>): void {
  let [inARow, heldMs, isInScript] = [0, 0, false];
  for (const [place, { poll, ms, replyBytes }] of steps.entries()) {
    const scriptRuns = isOf(replyBytes, SCRIPT_STILL_RUNS);
    // A script that ends without a word may have been anything, so the hook lets it pass.
    const isEmpty =
      scriptRuns ||
      isOf(replyBytes, COMMAND_STILL_RUNS) ||
      isOf(replyBytes, COMMAND_STILL_RUNS_AS_JSON) ||
      (!isInScript && isOf(replyBytes, SCRIPT_PRINTED_NOTHING));
    // A script runs on during a hold, so that time is gained only while the script lasts. Its start and its end stay.
    if (scriptRuns !== isInScript) heldMs = 0;
    isInScript = scriptRuns;
    if (poll !== POLL.command || !isEmpty) [inARow, heldMs] = [0, 0];
    else if (heldMs > 0 && ms <= heldMs && steps[place + 1]?.poll === POLL.command) {
      heldMs -= ms;
      dropped.add(place);
    } else heldMs += holdMs(++inARow);
  }
}

/** A wait that timed out would have gone on, through as many of the next waits as fit in the longer one. */
function dropWaited(steps: Step[], dropped: Set<number>): void {
  let waitedMs = Infinity;
  for (const [place, { poll, ms, replyBytes }] of steps.entries()) {
    const isCovered = poll === POLL.subagent && waitedMs + ms <= SUBAGENT_WAIT_MS;
    if (isCovered) dropped.add(place);
    const timedOut = poll === POLL.subagent && isOf(replyBytes, SUBAGENT_STILL_RUNS);
    waitedMs = timedOut ? ms + (isCovered ? waitedMs : 0) : Infinity;
  }
}

/** `requests` are those of one context, and the result has places in that list. */
export function droppedPolls(
  { time, poll, toolOutputBytes }: Pick<Columns, 'time' | 'poll' | 'toolOutputBytes'>,
  requests: Uint32Array,
  { holdsPolls, waitsForSubagents }: Fixes,
): Set<number> {
  const dropped = new Set<number>();
  if (!holdsPolls && !waitsForSubagents) return dropped;
  const steps = Array.from(requests, (at, place): Step => {
    const next = requests[place + 1] ?? -1;
    const ms = (time[next] ?? Infinity) - (time[at] ?? 0);
    return { poll: poll[at] ?? POLL.none, ms, replyBytes: toolOutputBytes[next] ?? 0 };
  });
  if (holdsPolls) dropHeld(steps, dropped);
  if (waitsForSubagents) dropWaited(steps, dropped);
  return dropped;
}

/** The longest pause that the hook or the long wait can cause after a poll, indexed by `POLL`. */
export const LONGEST_POLL_MS = [0, 2 * LONGEST_HOLD_MS, SUBAGENT_WAIT_MS + LONGEST_HOLD_MS];

/**
 * For a replay backwards: how many more polls the time after this one would have taken at the old pace. It is negative
 * after a quick poll, so that with no change of pace the sum is nothing.
 */
export function restoredPolls(
  { time, poll }: Pick<Columns, 'time' | 'poll'>,
  at: number,
  next: number | undefined,
  { without, pollMs }: Fixes,
): number {
  const kind = poll[at] ?? POLL.none;
  const isLengthened =
    kind === POLL.command ? without?.holdsPolls : kind === POLL.subagent && without?.waitsForSubagents;
  if (!isLengthened || next === undefined || !pollMs?.[kind]) return 0;
  return Math.min((time[next] ?? 0) - (time[at] ?? 0), LONGEST_POLL_MS[kind] ?? 0) / pollMs[kind] - 1;
}
