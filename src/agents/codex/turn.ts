// One turn on an app server of its own: load the thread, check its rights, and only then send the prompt.

import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { accountId } from '../../log/quota.ts';
import { describeError, UserError } from '../../system/errors.ts';
import { codexPath } from '../../system/home.ts';
import { SECOND_MS } from '../../system/time.ts';
import { ANSWER_AGAIN } from '../../threads/framing.ts';
import type { Launch, Transport, TurnServer } from '../agent.ts';
import { crashOf, type Emit, eventsOf, isOlder, onAbort } from '../program.ts';
import { type AppServer, ServerError, startAppServer } from './app-server.ts';
import { classifyFailure } from './failure.ts';
import { TurnFollower } from './notifications.ts';
import type { CodexRights, Layer } from './rights.ts';
import { checkGrant, chooseRights, grantSchema, isolatedConfig, layersSchema, merged } from './rights.ts';
import { toServiceTier } from './rollout/records.ts';
import { noteRights, readRightsHistory, restoreRights, settingsAfter } from './saved-rights.ts';

/** How long Codex gets for a request that is made while the turn is being ended. */
const WIND_DOWN_MS = SECOND_MS;
/** Codex accepts a correction just after the turn's last request, and then drops it. So `steer` waits this long to see. */
const STEER_RACE_MS = 300;
/** The first version seen to report only a tier that it sends. An older one also reports a tier that the model lacks. */
const REPORTS_SENT_TIER = '0.154';

export const loadedSchema = z.extend(grantSchema, {
  thread: z.object({ id: z.string() }),
  model: z.string(),
  modelProvider: z.string(),
  reasoningEffort: z.nullish(z.string()),
  serviceTier: z.nullish(z.string()),
});
const modelsSchema = z.object({
  data: z.array(z.object({ model: z.string(), serviceTiers: z._default(z.array(z.object({ id: z.string() })), []) })),
});
const startedSchema = z.object({ turn: z.object({ id: z.string() }) });

const textInput = (text: string): object => ({ type: 'text', text, text_elements: [] });

function serverConfig({ name, command: [command, ...args] }: TurnServer, env: object = {}): object {
  // Codex passes on only the variables that are named, and the server starts turns that need ours.
  const env_vars = Object.keys({ ...process.env, ...env });
  return {
    [`mcp_servers.${name}`]: { command, args, env_vars, default_tools_approval_mode: 'approve', required: true },
  };
}

/** A resumed thread does not reliably keep its model, rights or config, so every turn passes them all. */
function threadParameters(
  { model, effort, overrides, server, env, isolation }: Launch,
  rights: CodexRights,
  layers: Layer[],
): object {
  return {
    model,
    sandbox: rights.sandbox,
    approvalPolicy: 'never',
    // Where managed settings insist on approvals, they come to Tandem, which declines them, and not to a reviewing model.
    approvalsReviewer: 'user',
    config: merged<object>(isolation ? isolatedConfig(isolation, layers) : {}, {
      ...overrides,
      ...(server && serverConfig(server, env)),
      ...(effort && { model_reasoning_effort: effort }),
      ...rights.config,
      features: {
        // Otherwise a refused connection is retried for ever.
        unbounded_connection_retries: false,
        // Otherwise a correction discards the response that is under way, which may be the answer.
        instant_interrupt: false,
      },
    }),
  };
}

/** Codex's history has no tier for a thread's first turn, so it is asked for here. */
async function tierOf(
  server: AppServer,
  loaded: z.infer<typeof loadedSchema>,
  version: string,
): Promise<string | undefined> {
  const tier = toServiceTier(loaded.serviceTier);
  if (!tier || !isOlder(version, REPORTS_SENT_TIER)) return tier;
  const { data } = await server.request('model/list', { includeHidden: true }, modelsSchema);
  return data.find(({ model }) => model === loaded.model)?.serviceTiers.find(({ id }) => id === tier)?.id;
}

class CodexTurn {
  private server?: AppServer;
  private ids?: { threadId: string; turnId: string };
  private follower?: TurnFollower;
  /** Notifications can arrive before the answer that says which turn is ours. */
  private readonly early: [method: string, params: unknown][] = [];
  private restoreProfile?: () => Promise<unknown>;
  private restoreSettings?: () => Promise<unknown>;
  private isRestored = false;
  private closeNote?: ReturnType<typeof noteRights>;
  private hasEnded = false;
  private onEnd = (): void => {};
  private readonly ended = new Promise<void>((resolve) => {
    this.onEnd = resolve;
  });
  private started?: Promise<unknown>;

  constructor(
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {}

  async run(emit: Emit): Promise<void> {
    const receive = (method: string, params: unknown): void => {
      if (!this.follower) this.early.push([method, params]);
      const event = this.hasEnded ? undefined : this.follower?.read(method, params);
      if (event) emit(event);
      if (event?.type !== 'ended') return;
      this.hasEnded = true;
      this.onEnd();
    };
    if (this.launch.threadId) await restoreRights(this.launch.threadId);
    const { cwd, env, isolation } = this.launch;
    const server = await startAppServer(
      { cwd, env: { ...env, ...(isolation && { TMPDIR: isolation.temporary }) } },
      receive,
    );
    this.server = server;
    emit({ type: 'process', pid: server.pid });
    const aborted = new Promise<void>((resolve) => onAbort(this.signal, resolve));
    let refusal = '';
    let stderr = '';
    try {
      this.started = this.begin(server, emit).then(() => {
        for (const [method, params] of this.early.splice(0)) receive(method, params);
      });
      await Promise.race([this.started.then(() => this.ids && this.ended), aborted, server.ended]);
    } catch (error) {
      if (!(error instanceof ServerError)) throw error;
      refusal = error.message;
    } finally {
      await Promise.race([this.windDown(server), sleep(WIND_DOWN_MS, undefined, { ref: false })]);
      stderr = await server.close();
      await this.closeNote?.(this.isRestored);
    }
    if (this.hasEnded) return;
    const failure = refusal ? { ...classifyFailure(refusal), message: refusal } : crashOf(stderr, classifyFailure);
    emit(this.follower?.ended(failure) ?? { type: 'ended', failure });
  }

  private async begin(server: AppServer, emit: Emit): Promise<void> {
    const { launch, signal } = this;
    const { threadId: asked, cwd, prompt, images = [], outputSchema, isolation } = launch;
    const version = await server.initialize();
    const where = { includeLayers: true, cwd: isolation?.repository ?? cwd };
    const { layers } = await server.request('config/read', where, layersSchema);
    const rights = chooseRights(launch.sandbox, layers, version, isolation);
    const parameters = threadParameters(launch, rights, layers);
    const history = asked ? readRightsHistory(asked) : [];
    const settings = settingsAfter(history.at(-1), rights, version);
    const { profileAfter } = rights;
    const note = settings && {
      codexPid: server.pid,
      recordsBefore: history.length,
      sandbox: launch.sandbox,
      profileAfter,
      settings,
    };
    if (note && asked) this.closeNote = noteRights(asked, note);
    // A new thread takes the process's folder. Naming a folder in which it may write would make Codex trust the project.
    const loaded = await (asked
      ? server.request('thread/resume', { ...parameters, threadId: asked, cwd, excludeTurns: true }, loadedSchema)
      : server.request('thread/start', parameters, loadedSchema));
    const threadId = loaded.thread.id;
    const update = (settings: object): Promise<unknown> =>
      server.request('thread/settings/update', { threadId, ...settings }, z.unknown());
    if (note && !asked) this.closeNote = noteRights(threadId, note);
    if (profileAfter) this.restoreProfile = () => update({ permissions: profileAfter });
    if (settings) this.restoreSettings = () => update(settings);
    const sandbox = checkGrant(loaded, rights, launch);
    const serviceTier = await tierOf(server, loaded, version);
    emit({ type: 'thread', threadId, serviceTier });
    if (signal.aborted || (asked && threadId.toLowerCase() !== asked)) return;

    const input = [textInput(prompt), ...images.map((path) => ({ type: 'localImage', path }))];
    const { turn } = await server.request('turn/start', { threadId, input, outputSchema }, startedSchema);
    this.ids = { threadId, turnId: turn.id };
    this.follower = new TurnFollower(turn.id, {
      model: loaded.model,
      effort: loaded.reasoningEffort ?? undefined,
      serviceTier,
      sandbox,
      approvalPolicy: typeof loaded.approvalPolicy === 'string' ? loaded.approvalPolicy : undefined,
      account: accountId(codexPath(), loaded.modelProvider),
    });
  }

  private async windDown(server: AppServer): Promise<void> {
    const interrupting = this.ids && !this.hasEnded && server.request('turn/interrupt', this.ids, z.unknown());
    await Promise.allSettled([interrupting, this.restoreProfile?.()]);
    // The earlier rights may be wider, so they wait until the turn has stopped.
    const [restoring] = await Promise.allSettled([this.restoreSettings?.()]);
    this.isRestored = this.restoreSettings !== undefined && restoring.status === 'fulfilled';
  }

  async steer(text: string): Promise<void> {
    await this.started?.catch(() => {});
    const over = (cause: string): UserError =>
      new UserError(`The turn did not take the message${cause}.`, 'Send it as a reply to the thread.');
    if (!this.server || !this.ids || this.hasEnded) throw over(', since it is not running');
    const { threadId, turnId: expectedTurnId } = this.ids;
    const input = [textInput(this.launch.outputSchema ? `${text}\n\n${ANSWER_AGAIN}` : text)];
    await this.server
      .request('turn/steer', { threadId, expectedTurnId, input }, z.unknown())
      .catch((error: unknown) => {
        throw over(`: ${describeError(error) || 'Codex has exited'}`);
      });
    const isAnswered = this.follower?.noteCorrection();
    await Promise.race([this.ended, sleep(STEER_RACE_MS, undefined, { ref: false })]);
    if (this.hasEnded && !isAnswered?.()) throw over(', since it was just ending');
  }
}

export const runCodex: Transport = (launch, signal) => {
  const turn = new CodexTurn(launch, signal);
  return { events: eventsOf((emit) => turn.run(emit)), steer: (text) => turn.steer(text) };
};
