// Plays each skill's usual path in the real Claude Code's terminal interface, and notes what it asks leave for.
// The scripted model takes the route that the installed skill's text names, so the paths fit any version of Tandem.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { addClaude, addCodex } from './hosts.ts';
import { put } from './scratch.ts';

const PATH_LIMIT_MS = 120_000;
const THREAD_ID = /threadId\W+([0-9a-f-]{36})/;
const CLEAN = { text: '{"findings":[],"question":null}' };
const FAULTY = {
  text: '{"findings":[{"priority":"P2","file":"a.txt","line":1,"explanation":"Misspelt"}],"question":null}',
};
const PLANNED = {
  text: '{"files":[{"path":"a.txt","change":"c","reason":"r"}],"risks":["r"],"tests":["t"],"question":null}',
};

const mcp = (name, input) => ({ tool: `mcp__codex__${name}`, input });
/** The model ends its turn, and the user types this. */
const user = (typed) => ({ typed });

function* askUser({ names }) {
  if (!names('AskUserQuestion')) return yield user('yes');
  const options = ['Yes', 'No'].map((label) => ({ label, description: label }));
  yield {
    tool: 'AskUserQuestion',
    input: { questions: [{ question: 'Go on?', header: 'Go', options, multiSelect: false }] },
  };
}

const rate = ({ names, shell }, id) =>
  names('codex-thread`') ? mcp('codex-thread', { action: 'rate', id, acted: true }) : shell(`rate ${id} --acted=yes`);

/** Whether an answer was acted on shows only after the user's next message. */
function* rateLater(context, answer) {
  yield user('take that up');
  yield rate(context, answer.match(THREAD_ID)[1]);
}

/** Ends turns until the news holds this. */
function* awaitNews({ news }, pattern) {
  while (!pattern.test(news())) yield undefined;
}

const subagent = (type, call) => ({
  tool: 'Agent',
  input: {
    subagent_type: type,
    description: type,
    prompt: `SUBAGENT ${Buffer.from(JSON.stringify(call ?? null)).toString('hex')}`,
  },
});

/** A subagent makes the one call that its prompt holds, and passes the result on. */
function subagentStep({ messages }, call) {
  const results = messages.flatMap(({ content }) => content).filter(({ type }) => type === 'tool_result');
  return call && results.length === 0 ? call : { text: `SUMMARY ${JSON.stringify(results)}` };
}

/** Each yields the model's steps and gets their results. The first step is what the user types. */
export const PATHS = {
  *review(context) {
    yield user('/codex-review');
    context.codex.enqueue(FAULTY);
    yield* rateLater(context, yield mcp('codex-review', { skill: 'codex-review' }));
  },
  *'long-review'(context) {
    yield user('/codex-review');
    context.codex.enqueue(FAULTY);
    yield subagent('codex-reviewer', mcp('codex-review', { skill: 'codex-review' }));
    yield* awaitNews(context, /SUMMARY/);
    yield* rateLater(context, context.news());
  },
  *followup(context) {
    yield user('/codex-followup why?');
    const { names, shell } = context;
    const latest = yield names('codex-thread`') ? mcp('codex-thread', { action: 'latest' }) : shell('threads latest');
    const threadId = (latest.match(THREAD_ID) ?? latest.match(/"([0-9a-f-]{36})/))[1];
    yield* rateLater(context, yield mcp('codex-reply', { threadId, prompt: 'why?' }));
  },
  *resume(context) {
    yield user('/codex-resume the earlier work');
    yield context.shell('threads list');
    yield context.shell(`threads show ${context.threadId}`);
    yield* askUser(context);
    yield* rateLater(context, yield mcp('codex-reply', { threadId: context.threadId, prompt: 'go on' }));
  },
  *fix(context) {
    yield user('/codex-fix the typo');
    yield* askUser(context);
    yield* rateLater(context, yield mcp('codex', { prompt: 'fix', sandbox: 'workspace-write', files: ['a.txt'] }));
  },
  *routine(context) {
    yield user('/codex-routine audit');
    yield context.shell('routines render audit');
    yield* rateLater(context, yield mcp('codex', { prompt: 'Audit', skill: 'audit' }));
  },
  *job(context) {
    yield user('/codex-review in the background');
    context.codex.enqueue({ ...FAULTY, delayMs: 4000 });
    const [, jobId] = (yield mcp('codex-review', { background: true })).match(/jobId\W+(\w+)/);
    yield user('how is it going?');
    yield mcp('codex-wait', { jobId });
  },
  *collab(context) {
    yield user('/codex-collab say two');
    for (const step of [PLANNED, FAULTY, CLEAN]) context.codex.enqueue(step);
    const [, run] = (yield mcp('codex-collab', { action: 'start' })).match(/"run\W+(\w+)/);
    yield mcp('codex-collab', { action: 'plan', run, prompt: 'Say two' });
    yield* askUser(context);
    yield mcp('codex-collab', { action: 'review', run });
    yield mcp('codex-collab', { action: 'review', run });
  },
  *supervise(context) {
    yield user('/codex-supervise finish it');
    for (const text of ['nearly', 'finished']) context.codex.enqueue({ text, delayMs: 4000 });
    const [, watchId] = (yield mcp('codex-supervise', { goal: 'done', task: 'work' })).match(/watchId\W+(\w+)/);
    const events = context.names('codex-event') ? 'codex-event' : 'codex-watch';
    for (const [index, decision] of ['rearm', 'complete'].entries()) {
      const id = `${watchId}-${index + 1}`;
      if (!context.names('needsWait')) yield context.shell(`watch wait ${watchId}`, { run_in_background: true });
      yield* awaitNews(context, new RegExp(`Tandem: event ${id}|<status>completed`));
      yield mcp(events, { action: 'handle', id });
      if (decision === 'rearm') yield mcp('codex-watch', { action: 'reply', id, text: 'go on' });
      yield mcp(events, { action: 'ack', id, decision });
    }
  },
  *cerberus(context) {
    yield user('/cerberus head plan it');
    const started = yield context.shell('consensus start');
    const calls = [undefined, mcp('codex', { prompt: 'Plan' }), mcp('codex', { prompt: 'Check' })];
    let heard = yield { tools: calls.map((call, index) => subagent(`cerberus-h${index + 1}`, call)) };
    while ((heard.match(/SUMMARY/g) ?? []).length < calls.length) heard += yield undefined;
    const plans = [...started.matchAll(/nonce (\w+)/g)].map(
      ([, nonce]) => `## Decision\nGo\n\ncerberus-nonce: ${nonce}`,
    );
    const [, run] = started.match(/Run (\w+)/);
    yield context.names('codex-merge')
      ? mcp('codex-merge', { run, plans: plans.join('\n') })
      : context.shell(`consensus merge ${run} <<'END_OF_PLANS'\n${plans.join('\n')}\nEND_OF_PLANS`);
  },
  *analyze({ shell }) {
    yield user('/codex-analyze');
    yield shell('analyze --format=markdown');
  },
  *improve(context) {
    yield user('/codex-improve');
    yield context.shell('suggest');
    yield* askUser(context);
    yield context.shell('suggest --history');
  },
  *threads({ shell }) {
    yield user('/codex-threads list');
    yield shell('threads list');
  },
  *log(context) {
    yield user('/codex-log that helped');
    yield rate(context, context.threadId);
  },
};

async function setUp(world, program, script) {
  const codex = await addCodex(world);
  const claude = await addClaude(world, script);
  put(join(world.home, '.claude.json'), {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: ['dummy'] },
    projects: { [world.project]: { hasTrustDialogAccepted: true } },
  });
  await world.run('git', ['init'], { reject: true });
  await world.run('git', ['-c', 'user.name=t', '-c', 'user.email=t@t', 'commit', '--allow-empty', '-m', 'Begin']);
  put(join(world.project, 'a.txt'), 'too\n');
  const tandem = async (...args) => (await world.run('node', [program, ...args], { reject: true })).stdout;
  await tandem('install', '--yes', '--cerberus=on', '--patterns=review,followup,fix,routine,collab,supervise');
  world.cleanups.push(() => tandem('watch', 'service', 'stop'));
  await tandem('routines', 'save', 'audit', '--template=Audit');
  const { threadId } = JSON.parse(await tandem('run', '--format=json', 'earlier work'));
  return { codex, claude, threadId };
}

async function openClaude(world) {
  const tmux = (...args) => world.run('tmux', ['-S', join(world.root, 'tmux'), ...args]);
  await tmux('new-session', '-d', '-x', '150', '-y', '50', 'claude --permission-mode=manual');
  world.cleanups.push(async () => {
    await tmux('kill-server');
    await sleep(1000);
  });
  const screen = async () => (await tmux('capture-pane', '-p')).stdout;
  const shows = async (pattern) => {
    for (const end = Date.now() + PATH_LIMIT_MS; !pattern.test(await screen()); await sleep(200))
      if (Date.now() > end) throw new Error(`The screen never showed ${pattern}:\n${await screen()}`);
  };
  const enter = () => tmux('send-keys', 'Enter');
  const type = async (text) => {
    await shows(/^(?!.*esc to interrupt).*❯\u00a0/s);
    await tmux('send-keys', '-l', `${text} `);
    await shows(new RegExp(`❯\u00a0${text.slice(0, 8)}`));
    await sleep(300);
    await enter();
  };
  return { screen, enter, type };
}

/** Yields each path's name, the tools that Claude Code asked leave for, and the conversation as the model got it. */
export async function* countPrompts(world, pathNames, program) {
  let state = {};
  const script = (body) => {
    if (!body.tools?.length) return undefined;
    const [, call] = JSON.stringify(body.messages[0]).match(/SUBAGENT (\w+)/) ?? [];
    const step = call ? subagentStep(body, JSON.parse(Buffer.from(call, 'hex').toString())) : leadStep(body);
    if (step?.tool) state.call = step;
    return step;
  };
  const leadStep = ({ messages }) => {
    state.messages = messages;
    state.news = JSON.stringify(messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1));
    if (state.news.includes('"is_error":true')) state.fault = state.news;
    try {
      const { value, done } = state.path.next(state.news);
      Object.assign(state, { done, typed: value?.typed });
      return value?.tool || value?.tools ? value : undefined;
    } catch (error) {
      state.fault = `${error.stack}\n${state.news}`;
    }
  };
  const { codex, threadId } = await setUp(world, program, script);
  const terminal = await openClaude(world);
  const shell = (words, rest) => ({
    tool: 'Bash',
    input: { command: `${world.tandemPath('bin', 'tandem')} ${words}`, ...rest },
  });

  for (const name of pathNames) {
    const names = (text) => skill.includes(text);
    const path = PATHS[name]({ codex, threadId, shell, names, news: () => state.news });
    state = { path, ...path.next().value };
    const skill = readFileSync(world.claudePath('skills', state.typed.match(/[\w-]+/)[0], 'SKILL.md'), 'utf8');
    const asked = [];
    for (const end = Date.now() + PATH_LIMIT_MS; !state.done && !state.fault; await sleep(200)) {
      const { typed, call } = state;
      const screen = await terminal.screen();
      if (Date.now() > end) state.fault = screen;
      if (call && /Do you want to proceed\?|enter to select/.test(screen) && call === state.call) {
        if (call.tool !== 'AskUserQuestion' && !asked.includes(call)) asked.push(call);
        await sleep(500);
        await terminal.enter();
        await sleep(500);
      } else if (typed) {
        state.typed = undefined;
        await terminal.type(typed);
      }
    }
    if (state.fault) throw new Error(`The path "${name}" went wrong:\n${state.fault}`);
    const label = ({ tool, input }) =>
      tool === 'Bash'
        ? `Bash ${input.command.split(' ')[1]}`
        : [tool.replace('mcp__codex__', ''), input.action].join(' ').trim();
    yield { name, asked: asked.map(label), messages: state.messages };
    await terminal.type('/clear');
  }
}
