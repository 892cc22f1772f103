// Waking the real terminal interfaces while they are open and idle. Their models are scripted.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { isDead } from '../../src/system/process.ts';
import { readWatches } from '../../src/workflows/supervise/watch.ts';
import { addClaude, addCodex } from '../support/hosts.ts';
import { installWarm } from '../support/install.ts';
import { filesUnder, put, readJsonFile } from '../support/scratch.ts';
import {
  EVENT_ID,
  expectCompleted,
  followUp,
  lastCall,
  newsIn,
  THREE_TURNS,
  WAKE,
  WRITING,
} from '../support/supervisor.ts';
import { until, watchWorld } from '../support/watch.ts';
import { lacks } from '../support/world.ts';

const JOB_ID = /jobId\W+(j[0-9a-f]{10})/;
const JOB_WAKE = /Tandem: job (j[0-9a-f]{10})/g;
/** Longer than a listener takes to report a job's end. */
const QUIET_MS = 4000;

async function openTerminal(world, command) {
  const tmux = (...args) => world.run('tmux', ['-S', join(world.root, 'tmux'), ...args]);
  await tmux('new-session', '-d', '-x', '150', '-y', '50', command);
  world.cleanups.push(() => tmux('kill-server'));
  return {
    async type(text) {
      await tmux('send-keys', '-l', text);
      await until(async () => (await tmux('capture-pane', '-p')).stdout.includes(`❯\u00a0${text}`));
      await sleep(300);
      await tmux('send-keys', 'Enter');
    },
  };
}

/** `step` answers what has come in since the model last spoke. */
async function openClaude(world, prompt, step) {
  const claude = await addClaude(world, (body) => (body.tools?.length ? step(newsIn(body), body) : undefined));
  put(join(world.home, '.claude.json'), {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: ['dummy'] },
    projects: { [world.project]: { hasTrustDialogAccepted: true } },
  });
  await installWarm(world);
  const terminal = await openTerminal(
    world,
    `claude --permission-mode=manual --allowedTools=mcp__codex,Bash '${prompt}'`,
  );
  const turns = () => claude.requests.filter(({ body }) => body.tools?.length).map(({ body }) => body);
  const listenerPid = () =>
    Number.parseInt(
      filesUnder(world.tandemPath('run', 'listeners'))
        .filter((file) => file.endsWith('.json'))
        .map(readJsonFile)[0]?.listener,
      10,
    );
  return {
    ...claude,
    ...terminal,
    turns,
    listenerPid,
    conversation: () => JSON.stringify(turns().at(-1)?.messages ?? []),
  };
}

const tool = (name, input) => ({ tool: `mcp__codex__${name}`, input });

describe.skipIf(lacks('tmux'))('an open, idle Claude Code', () => {
  test('is woken once for each event, with ids alone', async () => {
    const world = watchWorld();
    await addCodex(world, { script: THREE_TURNS.map((step) => ({ ...step, delayMs: 1500 })) });
    const claude = await openClaude(world, 'follow it', (news, body) => {
      if (!lastCall(body)) return tool('codex-supervise', { goal: 'g', task: 'secret', sandbox: 'workspace-write' });
      const id = news.match(WAKE)?.[0].match(EVENT_ID)[0];
      const input = id ? { action: 'handle', id } : followUp(lastCall(body).input, news);
      return input && tool('codex-watch', input);
    });
    await until(() => readWatches().items.length > 0);
    const [{ watchId }] = await world.json(['watch', 'list']);
    await expectCompleted(world, watchId);

    expect(claude.conversation()).toMatch(/needsWait\W+false/);
    expect(claude.conversation().match(WAKE)).toEqual([1, 2, 3].map((number) => `Tandem: event ${watchId}-${number}`));
    const wakes = claude
      .turns()
      .map(newsIn)
      .filter((news) => news.match(WAKE));
    expect(wakes).toHaveLength(3);
    expect(wakes.join()).not.toMatch(/secret|finished|blocking error/);
    expect(world.rows().filter(({ agent }) => agent === 'claude')).toEqual([]);
    await until(() => !claude.listenerPid());
  });

  test('is woken by the end of a job that it started, after /clear too, unless it fetched the result', async () => {
    const world = watchWorld();
    const slow = { text: 'secret', delayMs: 2500 };
    await addCodex(world, { script: [slow, slow, slow] });
    const claude = await openClaude(world, 'hello', (news, body) => {
      if (/start-(and-leave|and-wait)/.test(news)) return tool('codex', { prompt: 'p', background: true });
      if (news.includes('start-by-shell'))
        return { tool: 'Bash', input: { command: `${world.tandemPath('bin', 'tandem')} run --background p` } };
      const waits =
        lastCall(body)?.name === 'mcp__codex__codex' && JSON.stringify(body.messages).includes('start-and-wait');
      return waits ? tool('codex-wait', { jobId: news.match(JOB_ID)[1] }) : undefined;
    });
    const wakes = () => claude.conversation().match(JOB_WAKE) ?? [];
    await until(() => claude.turns().length === 1);
    await claude.type('/clear');
    await claude.type('start-and-leave');
    await until(() => wakes().length === 1);
    await claude.type('start-by-shell');
    await until(() => wakes().length === 2);
    expect(claude.conversation()).not.toMatch(/secret|hello"/);

    await claude.type('start-and-wait');
    await until(() => claude.conversation().includes('secret'));
    await sleep(QUIET_MS);
    const [, ...left] = await world.json(['jobs', 'list']);
    expect(wakes()).toEqual(left.reverse().map(({ jobId }) => `Tandem: job ${jobId}`));
    expect(claude.listenerPid()).toBeNaN();
  });

  test('leaves no listener after /clear, its exit or an uninstall, and "claude -p" starts none', async () => {
    const world = watchWorld();
    await addCodex(world, { script: [{ hang: true, times: 'always' }] });
    const claude = await openClaude(world, 'start', (news) =>
      /"start\W/.test(news) ? tool('codex', { prompt: 'p', background: true }) : undefined,
    );
    const expectEndedBy = async (action) => {
      const pid = await until(claude.listenerPid);
      await action();
      await until(() => isDead({ pid }) && !claude.listenerPid());
    };
    await expectEndedBy(() => claude.type('/clear'));
    await claude.type('start');
    await expectEndedBy(() => claude.type('/exit'));

    // Its job is still running. The variables are those that a shell command of a terminal session passes on.
    const { sessionId } = filesUnder(world.tandemPath('run', 'awaited')).map(readJsonFile)[0];
    const env = { CLAUDE_CODE_ENTRYPOINT: 'cli', CLAUDE_CODE_SESSION_ATTENDED: '1' };
    expect(await claude.run(['-p', '--resume', sessionId], { input: 'hi', env, timeout: 30_000 })).toMatchObject({
      exitCode: 0,
      stdout: 'done',
    });

    await openTerminal(world, `claude --resume ${sessionId}`);
    await expectEndedBy(() => world.ok(['uninstall']));
    expect(filesUnder(world.claudePath()).filter((file) => file.endsWith('settings.json'))).toEqual([]);
  });
});

test.skipIf(lacks('tmux'))("an open, idle Codex is woken once for each event, through Codex's queue", async () => {
  const world = watchWorld();
  const work = [...THREE_TURNS];
  let last = {};
  const onRequest = ({ body }) => {
    if (!JSON.stringify(body.input).includes('I supervise')) return codex.enqueue(work.shift());
    const news = JSON.stringify(body.input.at(-1));
    const id = news.match(WAKE)?.[0].match(EVENT_ID)[0];
    last = id ? { action: 'handle', id } : followUp(last ?? {}, news);
    const input = `text(await tools.mcp__claude__codex_watch(${JSON.stringify(last)}))`;
    const call = { type: 'custom_tool_call', call_id: `c${codex.requests.length}`, name: 'exec', input };
    codex.enqueue(last ? { items: [call] } : {});
  };
  const codex = await addCodex(world, { onRequest });
  put(world.codexPath('config.toml'), `[projects."${world.project}"]\ntrust_level = "trusted"\n`, { flag: 'a' });
  await installWarm(world, '--target=codex');
  await openTerminal(world, "codex 'I supervise'");
  await until(() => codex.requests.length > 0);
  const threadId = (await until(() => filesUnder(world.codexPath('sessions'))[0])).slice(-42, -6);

  const { watchId, needsWait } = await world.json([
    'supervise',
    '--goal=g',
    `--supervisor=codex:${threadId}`,
    ...WRITING,
    'secret task',
  ]);
  expect(needsWait).toBe(false);
  await expectCompleted(world, watchId);
  const conversation = codex.requests
    .map(({ body }) => JSON.stringify(body.input))
    .findLast((text) => text.match(WAKE));
  expect(conversation.match(WAKE)).toEqual([1, 2, 3].map((number) => `Tandem: event ${watchId}-${number}`));
  expect(world.rows().filter((row) => row.threadId === threadId)).toEqual([]);
});
