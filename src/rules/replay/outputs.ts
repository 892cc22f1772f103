// What a cap makes of a tool's output, as measured on the pinned agents.
import type { AgentName } from '../../system/vocabulary.ts';
import { BYTES_PER_TOKEN, FOLLOW_UP_RATE, SAVED_FILE } from './assumptions.ts';
import type { AllFixes, Mechanics } from './fixes.ts';
import type { Recording } from './recording.ts';
import { DEFAULT_CAPS } from './settings.ts';

/** Codex lets through 1.2 times its limit in tokens, with a note on what it cut. */
const CODEX_CAP = { bytesPerToken: 4.8, noteBytes: 400 };
/** Over its cap, Claude Code sends only a preview of a command's output, and saves the rest in a file. */
const PREVIEW_BYTES = 2300;
const BYTES_PER_CHARACTER = 1.5;
const READ_BYTES_PER_TOKEN = 4;
/** An output of about the size that a cap gives was cut by that cap, and not by the agent's own choice. */
const CUT_SIZE = { from: 0.7, to: 1.2 };

type Caps = Pick<Mechanics, 'outputCap' | 'readCap'>;
type FollowUp = { bytes: number; requests: number };

function sentBytes(agent: AgentName, fullBytes: number, isRead: boolean, caps: Caps): number {
  const { outputCap = Infinity, readCap = Infinity } = caps;
  if (agent === 'codex') return Math.min(fullBytes, outputCap * CODEX_CAP.bytesPerToken + CODEX_CAP.noteBytes);
  if (isRead) return Math.min(fullBytes, readCap * READ_BYTES_PER_TOKEN);
  return fullBytes > outputCap ? PREVIEW_BYTES : fullBytes;
}

/** Whether a recorded output was cut as these caps would cut it. Undefined if it was too small to tell. */
export function obeysCaps({ agent, outputs }: Recording, place: number, caps: Caps): boolean | undefined {
  const [sent = 0, full = 0] = [outputs.sentBytes[place], outputs.fullBytes[place]];
  const capped = sentBytes(agent, full, outputs.isRead[place] === 1, caps);
  if (capped >= full) return undefined;
  // Claude Code's cap on commands is in characters, of which some take several bytes.
  const isInCharacters = agent === 'claude' && outputs.isRead[place] === 0;
  if (sent > (isInCharacters ? (caps.outputCap ?? 0) * BYTES_PER_CHARACTER : capped * CUT_SIZE.to)) return false;
  return (sent < full && sent >= capped * CUT_SIZE.from) || undefined;
}

export interface OutputChange {
  /** What the outputs add to the context, or if negative take from it. */
  tokens: number;
  /** How many more are cut, or if negative fewer. */
  cuts: number;
  /** The requests that the agent would add, to ask for more of them. */
  followUps: number;
  /** For a replay backwards: the old cap would have cut the output too, so its follow-up request stays. */
  staysCut: boolean;
}

export const NO_CHANGE: OutputChange = { tokens: 0, cuts: 0, followUps: 0, staysCut: false };

/** Claude opens the file in which a command's output was saved. Any other follow-up reads as much again as was shown. */
function followUpOf(agent: AgentName, full: number, shown: number, isRead: boolean, caps: Caps): FollowUp {
  if (agent !== 'claude' || isRead) return { bytes: Math.min(full - shown, shown), requests: 1 };
  return { bytes: sentBytes(agent, full * SAVED_FILE.readShare, true, caps), requests: SAVED_FILE.requests };
}

/** A command's output that came whole had no more characters than the default cap, although it can have more bytes. */
function passesCap(sent: number, full: number, { outputCap = Infinity }: Caps): boolean {
  return sent === full && outputCap >= DEFAULT_CAPS.claude.outputCap && full <= outputCap * BYTES_PER_CHARACTER;
}

/** What the fixes do to the outputs that entered the context with the request `at`. */
export function changeOutputs(recording: Recording, at: number, fixes: AllFixes): OutputChange {
  const { agent, columns, outputs } = recording;
  let [bytes, cuts, followUps, staysCut] = [0, 0, 0, false];
  for (let place = columns.firstOutput[at] ?? 0; place < (columns.firstOutput[at + 1] ?? 0); place++) {
    const [sent = 0, full = 0, isRead] = [
      outputs.sentBytes[place],
      outputs.fullBytes[place],
      outputs.isRead[place] === 1,
    ];
    if (agent === 'claude' && !isRead && passesCap(sent, full, fixes)) continue;
    const capped = sentBytes(agent, full, isRead, fixes);
    if (capped * CUT_SIZE.to < sent) {
      // If much of it was cut already, its follow-up is among the real requests.
      const rate = sent < full * CUT_SIZE.from ? 0 : FOLLOW_UP_RATE[agent];
      const followUp = followUpOf(agent, full, capped, isRead, fixes);
      bytes += capped - sent + rate * followUp.bytes;
      followUps += rate * followUp.requests;
      cuts++;
    } else if (capped > sent && obeysCaps(recording, place, fixes.without)) {
      // Outside code mode, where tools are called from scripts, the same limit lets less through. The real cut shows
      // how much.
      const scale = agent === 'codex' && capped < full ? sent / sentBytes(agent, full, isRead, fixes.without) : 1;
      bytes += capped * Math.min(scale, 1) - sent;
      staysCut = capped < full * CUT_SIZE.from;
      cuts--;
    }
  }
  return { tokens: (fixes.sizeFactor * bytes) / BYTES_PER_TOKEN, cuts, followUps, staysCut };
}
