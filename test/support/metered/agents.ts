// The scripted model of each agent. An action is a generator: it yields a step of the agent's mock, and is resumed
// with what the agent added to the conversation in reply.
import { randomUUID } from 'node:crypto';
import { addClaude, addCodex } from '../hosts.ts';
import { put } from '../scratch.ts';
import { inEditor, inTerminal } from './attended.ts';
import { prefixCache } from './meter.ts';

const asJson = (items) => JSON.stringify(items);
const blocksOf = ({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);

const NUMBERED_LINE_BYTES = 84;

const claude = {
  providerId: 'anthropic',
  summaryTokens: 6000,
  /** Measured on real histories: how often the model opens the file in which a cut output was saved. */
  followUpRate: 0.4,

  async serve(world, clock, { model, settings, isAttended }, answer) {
    put(world.claudePath('settings.json'), { model, permissions: { allow: ['Bash', 'Read'] }, ...settings });
    const measure = prefixCache(clock, ({ cache_control: control }) => control && (control.ttl ?? '5m'));
    const mock = await addClaude(world, (body, headers) => {
      mock.requests.length = 0;
      const { messages, tools = [], system = [], speed } = body;
      const isSummary = /create a detailed summary|<summary>/.test(asJson(messages.slice(-2)));
      const { step, bill } = answer({
        kind: isSummary ? 'summary' : tools.length === 0 ? 'side' : 'work',
        subagent: headers['x-claude-code-agent-id'],
        news: asJson(messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)),
        tier: speed === 'fast' ? speed : undefined,
        body,
        // The first system block is a billing header.
        measure: () => measure(`${body.model} ${speed}`, [...tools, ...system.slice(1), ...messages.flatMap(blocksOf)]),
      });
      const { input, cached, written, written1h, output } = bill;
      const usage = {
        input_tokens: input - cached - written,
        cache_read_input_tokens: cached,
        cache_creation_input_tokens: written,
        cache_creation: { ephemeral_5m_input_tokens: written - written1h, ephemeral_1h_input_tokens: written1h },
        output_tokens: output,
        speed,
      };
      return { ...step, usage, ...(isSummary && { text: `<summary>${step.text}</summary>` }) };
    });
    let session: string;
    return (isResumed, args, options) => {
      if (!isResumed) session = randomUUID();
      const which = [isResumed ? '--resume' : '--session-id', session];
      const all = ['--permission-mode', 'dontAsk', ...which, ...args];
      if (!isAttended) return mock.run(['-p', ...all], options);
      // The proxy keeps any request for the account on this machine.
      const env = { ...options.env, HTTPS_PROXY: mock.url, NO_PROXY: '127.0.0.1' };
      return inTerminal(world, all, { ...options, env });
    };
  },

  shell: (command, input?) => ({ tool: 'Bash', input: { command, ...input } }),

  /** As in real sessions, it reads about 86% of a saved file with its line numbers, and at times looks at it first. */
  *print(file, { followsUp, bytes }) {
    const saved = (yield claude.shell(`cat ${file}`)).match(/Full output saved to: ([^\\]+)/)?.[1];
    if (!saved || !followsUp()) return;
    if (/[02468]\.txt$/.test(file)) yield claude.shell(`wc -l ${saved}`);
    yield { tool: 'Read', input: { file_path: saved, limit: Math.round((0.86 * bytes) / NUMBERED_LINE_BYTES) } };
  },

  /** A cut Read is assumed to be followed up as often as a cut command, by reading one more page. */
  *read(file, { followsUp }) {
    const news = yield { tool: 'Read', input: { file_path: file } };
    const [, offset, limit] = news.match(/Call Read with offset=(\d+) limit=(\d+)/)?.map(Number) ?? [];
    if (offset && followsUp()) yield { tool: 'Read', input: { file_path: file, offset, limit } };
  },

  /** A command that was stopped is run again with more time. */
  *slow({ slow }) {
    if ((yield claude.shell(slow)).includes('Command timed out')) yield claude.shell(slow, { timeout: 600_000 });
  },

  *subagent({ args }) {
    const input = { subagent_type: 'general-purpose', description: 'Help', prompt: 'Help.', run_in_background: false };
    yield { tool: 'Agent', input: { ...input, ...args } };
  },
};

/** In code mode a script that outlasts its own wait is a cell, which is polled in place of its command. */
function nextPoll(news, session, waitMs) {
  const cell = news.match(/Script running with cell ID (\w+)/)?.[1];
  if (cell) return { call: { name: 'wait', args: { cell_id: cell, yield_time_ms: waitMs } } };
  return session && { poll: Number(session), args: { yield_time_ms: waitMs } };
}

const codex = {
  providerId: 'openai',
  summaryTokens: 3000,
  /** Measured on real histories: how often the model asks again for an output that was cut. */
  followUpRate: 0.19,

  async serve(world, clock, { model, settings = '', version, isAttended }, answer) {
    // Codex asks for no lifetime, and every prefix is kept without a charge for the write.
    const measure = prefixCache(clock, () => '1h');
    const mock = await addCodex(world, {
      version,
      config: `${model ? `model = "${model}"\n` : ''}${settings}`,
      answer({ body, headers, kind }) {
        mock.requests.length = 0;
        const { input, instructions, tools = [] } = body;
        const role = headers['x-openai-subagent'];
        const isReview = role === 'guardian';
        const isModels = (item) => item.role === 'assistant' || item.type?.endsWith('_call');
        const { step, bill } = answer({
          kind: kind === 'compaction' ? 'summary' : isReview ? 'side' : 'work',
          subagent: role && headers['thread-id'],
          news: asJson(input.slice(input.findLastIndex(isModels) + 1)),
          tier: body.service_tier,
          body,
          measure: () => ({
            ...measure(`${body.model} ${body.prompt_cache_key}`, [{ instructions }, ...tools, ...input]),
            written: 0,
            written1h: 0,
          }),
        });
        return { ...step, usage: bill, ...(isReview && { text: '{"outcome":"allow"}' }) };
      },
    });
    return (isResumed, args, options) => {
      if (isAttended) return inEditor(mock, options);
      const rights = args.includes('-s') ? [] : ['-s', 'danger-full-access'];
      const which = isResumed ? ['resume', '--last'] : [];
      return mock.run(['exec', '--skip-git-repo-check', ...rights, ...args, ...which, '-'], options);
    };
  },

  shell: (shell, args?) => ({ shell, args }),

  /** A follow-up asks for as much of the missing middle as was shown the first time. */
  *print(file, { followsUp, bytes }) {
    const news = yield codex.shell(`cat ${file}`);
    if (!/\d+ (tokens|chars) truncated/.test(news) || !followsUp()) return;
    const shown = Math.floor(news.length * 0.9);
    yield codex.shell(`tail -c +${shown >> 1} ${file} | head -c ${Math.max(1, Math.min(shown, bytes - shown))}`);
  },

  read: (file, about) => codex.print(file, about),

  *slow({ slow, waitMs = 5000, inScript, args }) {
    const awaited = asJson({ cmd: slow, login: false, yield_time_ms: 30_000, ...args });
    const code = `// @exec: ${asJson({ yield_time_ms: waitMs })}\ntext(await tools.exec_command(${awaited}));`;
    let step = inScript ? { code } : codex.shell(slow, { yield_time_ms: 250, ...args });
    while (step) {
      const news = yield step;
      step = nextPoll(news, news.match(/(?:session ID |session_id\\":)(\d+)/)?.[1], waitMs);
    }
  },

  *subagent({ waitMs, args }, isDone) {
    const call = (name, rest) => ({ call: { name, namespace: 'collaboration', args: rest } });
    yield call('spawn_agent', { task_name: `task_${randomUUID().slice(0, 8)}`, message: 'Help.', ...args });
    do yield call('wait_agent', { timeout_ms: waitMs });
    while (!isDone());
  },
};

export const SCRIPTED = { claude, codex };
