// Starts a watch, on a new task or an existing thread.

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { agentNamed, agents, type ThreadHistory } from '../../agents/registry.ts';
import { readConfig } from '../../config/store.ts';
import { keyedHash } from '../../log/fingerprint.ts';
import { waitForJob } from '../../runner/follow.ts';
import { codexHealth } from '../../runner/health.ts';
import { jobStore } from '../../runner/job.ts';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { chooseSandbox } from '../../runner/plan.ts';
import { callerSchema, checkMayWrite, folderOf, turnArguments } from '../../runner/request.ts';
import { explainFailure } from '../../runner/result.ts';
import { currentThread, settingsOfThread } from '../../runner/resumed.ts';
import { realFolder } from '../../runner/workspace/git.ts';
import { describeError, UserError } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { truncate } from '../../system/text.ts';
import { isoTime, SECOND_MS } from '../../system/time.ts';
import { validate } from '../../system/validate.ts';
import { AGENTS } from '../../system/vocabulary.ts';
import { readThread, threadStore } from '../../threads/catalog.ts';
import { isUuid } from '../../threads/id.ts';
import { checkedNote } from '../../threads/thread.ts';
import { currentToolchain } from './environment.ts';
import { sendReply } from './reply.ts';
import { runCheck, WATCH_SKILL } from './rights.ts';
import { startWatcher } from './service.ts';
import type { Supervisor, Watch, WatchView } from './watch.ts';
import {
  addWatch,
  DEFAULT_STALL_MS,
  DEFAULT_WAKES,
  editWatch,
  MOST_WAKES,
  removeWatch,
  requireWatch,
  TASK,
  viewWatch,
  watchStore,
} from './watch.ts';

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
async function pickThread(name: string, folder: string): Promise<PickedThread> {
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

async function supervisorProblems({ supervisor, threadId }: Watch): Promise<string[]> {
  if (!supervisor) return [];
  if (supervisor.threadId === threadId) return ['A thread cannot supervise itself.'];
  const agent = agentNamed(supervisor.agent);
  try {
    // An open session may not be on disk yet.
    const isOpen = agent === agents.claude && (await agents.claude.sessions.liveIds()).includes(supervisor.threadId);
    const isKnown = isOpen || agent.threads.file(supervisor.threadId) !== undefined;
    return isKnown ? [] : [`${agent.label} has no thread ${supervisor.threadId} to wake as the supervisor.`];
  } catch (error) {
    return [describeError(error)];
  }
}

async function sandboxProblems(watch: Watch): Promise<string[]> {
  if (watch.check === undefined || (await runCheck('exit 0', watch)).exitCode === 0) return [];
  return ['"codex sandbox" cannot run a command here, and the check needs it.'];
}

/** Names everything that is missing at once. It makes no model request. */
async function requireReadiness(watch: Watch): Promise<void> {
  const health = await codexHealth();
  const asked = [supervisorProblems(watch), ...(health.codex.version ? [sandboxProblems(watch)] : [])];
  const problems = [...health.problems, ...(await Promise.all(asked)).flat()];
  if (problems.length === 0) return;
  const list = problems.map((problem) => `\n- ${problem}`).join('');
  throw new UserError(`Not ready to supervise:${list}`, 'Nothing was started. Put that right and call again.');
}

const { prompt, cwd, sandbox, model, effort, requestId } = turnArguments;
const uuid = z.string().check(z.refine(isUuid, 'expected a whole UUID'), z.toLowerCase());

const requestSchema = z.object({
  goal: prompt,
  /** Begins the thread, or is sent to the one that `thread` names. */
  task: z.optional(prompt),
  /** An id or an exact title. */
  thread: z.optional(prompt),
  /** A shell command. No model may supply it. */
  check: z.optional(prompt),
  supervisor: z.optional(z.object({ agent: z.enum(AGENTS), threadId: uuid })),
  maxWakes: z.optional(z.int().check(z.minimum(1), z.maximum(MOST_WAKES))),
  stallMs: z.optional(z.int().check(z.minimum(SECOND_MS))),
  cwd,
  sandbox,
  model,
  effort,
  requestId,
  caller: callerSchema,
});
export type SuperviseRequest = z.infer<typeof requestSchema>;

export interface Supervision extends WatchView {
  warning?: string;
  /** The caller cannot be woken while it stays open, and so has to wait for each event. */
  needsWait: boolean;
}

async function createWatch(
  request: SuperviseRequest,
  folder: string,
  ids: Pick<Watch, 'watchId' | 'inputHash'>,
): Promise<{ watch: Watch; warning?: string }> {
  const { goal, check, supervisor, caller, maxWakes = DEFAULT_WAKES, stallMs = DEFAULT_STALL_MS } = request;
  const { settings } = readConfig();
  const createdAt = isoTime();
  const thread = request.thread === undefined ? undefined : await pickThread(request.thread, folder);
  const inherited =
    thread && (await settingsOfThread(agents.codex, thread.threadId, readThread(thread.threadId), settings)).sandbox;
  const { sandbox, warning } = chooseSandbox({ asked: request.sandbox, inherited, skill: WATCH_SKILL }, settings);
  const cwd = thread?.cwd ?? folder;
  if (sandbox !== 'read-only') await checkMayWrite(caller, cwd);
  // An idle thread that gets no task would never be heard from, so its last turn is the first event.
  const last = thread?.turns.at(-1);
  const watch: Watch = {
    ...ids,
    createdAt,
    state: 'active',
    goal: checkedNote(goal),
    check: check && checkedNote(check),
    threadId: thread?.threadId,
    cwd,
    sandbox,
    toolchain: currentToolchain(),
    project: caller.kind === 'model' ? caller.project : undefined,
    supervisor,
    maxWakes,
    stallMs,
    cursor: last && request.task === undefined ? last.lastSeenAt : createdAt,
    events: [],
    receipts: [],
  };
  await requireReadiness(watch);
  return { watch: await addWatch(watch), warning };
}

/** The task is the watch's first reply, under a fixed request id, so no repeat of the call can send it twice. */
async function sendTask(watchId: string, text: string, { model, effort, caller }: SuperviseRequest): Promise<void> {
  try {
    await sendReply({ id: watchId, text, requestId: TASK, model, effort, caller });
  } catch (error) {
    const { receipts, events } = requireWatch(watchId);
    if (events.length === 0 && receipts.every(({ state }) => state === 'refused')) await removeWatch(watchId);
    throw error;
  }
  // An earlier call may have left the task on its way.
  for (let watch = requireWatch(watchId); watch.threadId === undefined; watch = requireWatch(watchId)) {
    const { jobId } = watch.receipts[0] ?? {};
    const job = jobId && jobStore.read(jobId) ? await waitForJob(jobId, { waitMs: 100 }) : undefined;
    if (job?.threadId) await editWatch(watchId, (watch) => Object.assign(watch, { threadId: job.threadId }));
    else if (job?.outcome) {
      await removeWatch(watchId);
      throw new UserError(`The task began no thread. ${explainFailure(job)}`, 'Use a new requestId for that.');
    } else if (!job) await sendReply({ id: watchId, text, requestId: TASK, model, effort, caller });
  }
}

function isWokenWhileOpen({ agent, threadId }: Supervisor, callerFolder: string): boolean {
  // A Codex that does not lock its open threads is too old to have a queue.
  if (agent === 'codex') return agents.codex.supervision.mayBeOpen(threadId);
  return agents.claude.sessions.isUnderTerminal() && agents.claude.sessions.hasWakeHook(callerFolder);
}

export async function supervise(input: SuperviseRequest): Promise<Supervision> {
  const request = validate(requestSchema, input, 'The request', 'Correct it and call again.');
  const { requestId = randomUUID(), supervisor, caller, cwd, task, ...rest } = request;
  refuseNestedTurn();
  if (task === undefined && request.thread === undefined) {
    throw new UserError('There is nothing to follow.', 'Give a task, or name an existing thread.');
  }
  const folder = realFolder(resolve(folderOf(caller), cwd ?? ''));
  const watchId = `w${keyedHash(`watch ${requestId}`).slice(0, 12)}`;
  // The caller is left out of the hash, since after a crash a new session may repeat the call.
  const inputHash = keyedHash(JSON.stringify([rest, task, folder]));
  const earlier = watchStore.read(watchId);
  const { watch, warning } = earlier
    ? { watch: earlier, warning: undefined }
    : await createWatch(request, folder, { watchId, inputHash });
  if (watch.inputHash !== inputHash) {
    const hint = 'Use a new id for a new request.';
    throw new UserError(`The requestId "${requestId}" was used for other input, in watch ${watchId}.`, hint);
  }
  if (earlier && supervisor) await editWatch(watchId, (watch) => Object.assign(watch, { supervisor }));
  if (task !== undefined) await sendTask(watchId, task, request);
  await startWatcher();
  const needsWait = !supervisor || !isWokenWhileOpen(supervisor, folderOf(caller));
  return { ...viewWatch(requireWatch(watchId)), warning, needsWait };
}

/** The session whose shell or MCP server this process is. */
export async function callingSupervisor(): Promise<Supervisor | undefined> {
  const [session, thread] = [await agents.claude.sessions.callingId(), process.env.CODEX_THREAD_ID];
  if (session) return { agent: 'claude', threadId: session };
  return thread ? { agent: 'codex', threadId: thread } : undefined;
}
