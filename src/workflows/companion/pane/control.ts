// Opening, driving and closing the visible pane, from any process.

import { setTimeout as sleep } from 'node:timers/promises';
import { agents } from '../../../agents/registry.ts';
import { readConfig } from '../../../config/store.ts';
import { refuseNestedTurn } from '../../../runner/nesting.ts';
import { planTurn } from '../../../runner/plan.ts';
import type { TurnResult } from '../../../runner/result.ts';
import { UserError } from '../../../system/errors.ts';
import { post } from '../../../system/inbox.ts';
import { tandemCommand } from '../../../system/package.ts';
import { isDead } from '../../../system/process.ts';
import { pollUntil, SECOND_MS } from '../../../system/time.ts';
import { knownSession, refuseWhileInUse, requestFor, type Task } from '../session.ts';
import { type CompanionSettings, type Place, updateCompanion, withCompanion } from '../store.ts';
import { clearPane, livePane, type Pane, requirePane } from './state.ts';
import { attachCommand, captureScreen, hasExited, pressKeys, startServer, stopServer, typeText } from './tmux.ts';

const START_MS = 15 * SECOND_MS;
const PATIENCE_MS = 10 * SECOND_MS;
/** Claude Code takes keys that arrive together for one paste, in which Enter submits nothing. */
const KEY_GAP_MS = 200;
/** These only stop things. Any other key could run a shell command or change the permission mode. */
const STOPPING_KEYS = ['Escape', 'C-c'];

export interface PaneOptions extends CompanionSettings {
  /** A session's id, which becomes the companion's thread. */
  resume?: string;
  /** The same for the latest session in the folder. */
  continue?: boolean;
  replace?: boolean;
}

export interface OpenPane extends Pick<Pane, 'state' | 'threadId' | 'sandbox'> {
  attachCommand: string;
  wasOpen: boolean;
  /** Shown while Claude Code waits at a dialog that only the user should answer. */
  screen?: string;
}

async function shutDown(workspace: string): Promise<boolean> {
  const pane = livePane(workspace);
  await stopServer(workspace);
  if (pane && !(await pollUntil(() => isDead(pane.host), PATIENCE_MS))) {
    throw new UserError(`The pane's host (pid ${pane.host.pid}) did not end.`, 'End it, then try again.');
  }
  clearPane(workspace);
  return pane !== undefined;
}

/** Returns whether a pane was live. */
export function closePane({ workspace }: Place): Promise<boolean> {
  refuseNestedTurn();
  return withCompanion(workspace, () => shutDown(workspace));
}

function chosenSession({ cwd }: Place, options: PaneOptions): string | undefined {
  if (options.resume !== undefined && options.continue) {
    throw new UserError('"resume" and "continue" each choose a session.', 'Give one of them.');
  }
  if (options.resume !== undefined) return knownSession(options.resume);
  const latest = options.continue ? agents.claude.sessions.latestIn(cwd) : undefined;
  if (!options.continue || latest) return latest;
  throw new UserError(`Claude Code has no session in ${cwd} to continue.`, 'Leave "continue" out.');
}

async function describe(workspace: string, { state, threadId, sandbox }: Pane, wasOpen: boolean): Promise<OpenPane> {
  const screen = state === 'starting' ? await captureScreen(workspace) : undefined;
  return { state, threadId, sandbox, attachCommand: attachCommand(workspace), wasOpen, screen };
}

async function awaitStart(workspace: string, isAttended: boolean): Promise<Pane> {
  // Someone who is about to see the pane need not wait for a dialog to time out.
  const isUp = (pane?: Pane): boolean => pane !== undefined && (isAttended || pane.state !== 'starting');
  await pollUntil(async () => isUp(livePane(workspace)) || (await hasExited(workspace)), START_MS);
  const pane = livePane(workspace);
  if (pane) return pane;
  const screen = (await captureScreen(workspace, 50)).replace(/\s*Pane is dead.*/s, '');
  await stopServer(workspace);
  throw new UserError(`Claude Code did not start in the pane:\n${screen}`, 'Put that right, then open it again.');
}

/** Opens a pane on the companion's thread, or finds the one that is live. */
export function openPane(place: Place, options: PaneOptions, { isAttended = false } = {}): Promise<OpenPane> {
  const { workspace, cwd } = place;
  const { resume, continue: _, replace, ...settings } = options;
  refuseNestedTurn();
  return withCompanion(workspace, async (companion) => {
    const chosen = chosenSession(place, options);
    const live = livePane(workspace);
    if (live && !replace) {
      const isAsAsked = Object.entries({ ...settings, threadId: chosen }).every(
        ([name, value]) => value === undefined || value === live[name as keyof Pane],
      );
      if (isAsAsked) return describe(workspace, live, true);
      throw new UserError('A pane is already live, and keeps its session and rights.', 'Add "replace" to end it.');
    }
    const threadId = chosen ?? companion.threadId;
    const request = requestFor(place, { ...companion, threadId }, { ...settings, prompt: '', force: true });
    // Planning comes first, so that a request that is refused does not end the live pane.
    await planTurn(request);
    await shutDown(workspace);
    await refuseWhileInUse(companion);
    await startServer(workspace, tandemCommand('companion', 'host', JSON.stringify({ place, request })), cwd);
    return describe(workspace, await awaitStart(workspace, isAttended), false);
  });
}

/** The task is a job like any other, and the pane's host owns it. Returns once it has begun. */
export function startPaneTask(
  { workspace, caller }: Place,
  { prompt, skill, timeoutMs }: Omit<Task, keyof CompanionSettings>,
): Promise<TurnResult> {
  refuseNestedTurn();
  return withCompanion(workspace, async () => {
    const gone = new UserError('The pane did not take the task.', 'Read its screen, then try again.');
    const started = await post<TurnResult>(requirePane(workspace).inbox, { prompt, skill, timeoutMs, caller }, gone);
    await updateCompanion(workspace, { lastJobId: started.jobId });
    return started;
  });
}

/** Types the text as it is, then presses the keys, which have tmux's names. */
export async function sendRaw({ workspace, caller }: Place, text = '', keys: string[] = []): Promise<void> {
  refuseNestedTurn();
  requirePane(workspace);
  const onlyStops = text === '' && keys.every((key) => STOPPING_KEYS.includes(key));
  if (caller.kind === 'model' && !onlyStops && !readConfig().settings.companion.allowRawInput) {
    throw new UserError(
      `Raw input could run any command, so a model may press only ${STOPPING_KEYS.join(' and ')}.`,
      'Send a task instead. Only the user should allow more, with "tandem config set companion.allowRawInput true".',
    );
  }
  await typeText(workspace, text);
  if (text && keys.length > 0) await sleep(KEY_GAP_MS);
  if (keys.length > 0) await pressKeys(workspace, keys);
}

export function readScreen({ workspace }: Place, scrollback?: number): Promise<string> {
  requirePane(workspace);
  return captureScreen(workspace, scrollback);
}
