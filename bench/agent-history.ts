// Writes both agents' history in the proportions of published ones: 29% of the bytes are Codex's, a request comes with
// about six lines and 13 KB, and most of that is tool output.
import { DAY_MS } from '../src/system/time.ts';
import { idAt, iso, Rollout, Session } from '../test/support/history.ts';

const HISTORY_MS = 365 * DAY_MS;
const START = Date.now() - DAY_MS / 24 - HISTORY_MS;
/** Tool output can quote an event, which must not count. */
const CODE =
  'src/app.ts:12: log({"type":"token_count","info":null}) // one of the lines that a search of the code has found\n';
const PROSE = 'The change keeps the order of the rows, and the tests pass — apart from one that was failing before. ';

let serial = 0;
const filled = (line: string, bytes: number): string => line.repeat(Math.ceil(bytes / line.length)).slice(0, bytes);
/** Most are short and a few are five times the mean. */
const around = (mean: number): number => Math.ceil(5 * mean * (((++serial * 7919) % 1009) / 1009) ** 4);
const code = (mean: number): string => filled(CODE, around(mean));
const prose = (mean: number): string => filled(PROSE, around(mean));
const opaque = (mean: number): string => filled('gAAAAABo', around(mean));

const limitsAt = (time: number) => ({
  limit_id: 'codex',
  limit_name: null,
  primary: { used_percent: 41, window_minutes: 300, resets_at: Math.floor(time / 1000) + 9000 },
  secondary: { used_percent: 7, window_minutes: 10080, resets_at: Math.floor(time / 1000) + 400_000 },
  credits: null,
  plan_type: 'plus',
});

function addCodexStep(rollout: Rollout, step: number): number {
  const item = (payload) => rollout.add('response_item', { ...payload, metadata: { turn_id: rollout.turnIds.at(-1) } });
  const call_id = `call_${++serial}`;
  item({ type: 'reasoning', summary: [], encrypted_content: opaque(100) });
  if (step % 2) {
    rollout.event('agent_message', { message: prose(300) });
    item({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: prose(300) }] });
  }
  if (step % 5 < 3) {
    const command = { cmd: code(150), workdir: rollout.cwd, yield_time_ms: 1000 };
    item({ type: 'function_call', name: 'exec_command', arguments: JSON.stringify(command), call_id });
    rollout.add('response_item', { type: 'function_call_output', call_id, output: code(5500) });
  } else {
    const input = `await tools.exec_command(${JSON.stringify({ cmd: code(600) })})`;
    item({ type: 'custom_tool_call', status: 'completed', call_id, name: 'exec', input });
    rollout.add('response_item', { type: 'custom_tool_call_output', call_id, output: code(5500) });
  }
  const input = 20_000 + around(60_000);
  rollout.respond(input, 300, limitsAt(rollout.now));
  return input + 300;
}

/** Half in the older layout and half in the newer. Returns the tokens in them. */
export function writeRollouts(scratch, threads: number): number {
  let tokens = 0;
  for (let thread = 0; thread < threads; thread++) {
    const at = START + Math.floor((thread * HISTORY_MS) / threads);
    const base_instructions = { text: filled(PROSE, 33_000) };
    const rollout = new Rollout({ at, style: thread % 2 ? 'records' : 'totals', base_instructions });
    for (let turn = 0; turn < 5; turn++) {
      rollout.begin({ prompt: prose(6000), model: 'gpt-5.5' });
      rollout.add('response_item', { type: 'message', role: 'user', content: [{ text: prose(20_000) }] });
      for (let step = 0; step < 10; step++) tokens += addCodexStep(rollout, step);
      rollout.end({ last_agent_message: prose(600) });
    }
    rollout.save(scratch);
  }
  return tokens;
}

const ABOUT = { userType: 'external', entrypoint: 'cli', version: '2.1.74', gitBranch: 'main', slug: 'a-short-name' };

function addRecord(session: Session, record, after = {}): void {
  session.add({ parentUuid: idAt(session.now), ...record }, { ...after, ...ABOUT });
}

/** One record for each block. */
function addResponse(session: Session, blocks, stop_reason: string): number {
  const [written, cached] = [around(2000), around(100_000)];
  const usage = {
    input_tokens: 3,
    cache_creation_input_tokens: written,
    cache_read_input_tokens: cached,
    output_tokens: 300,
    server_tool_use: { web_search_requests: 0, web_fetch_requests: 0 },
    service_tier: 'standard',
    cache_creation: { ephemeral_1h_input_tokens: written, ephemeral_5m_input_tokens: 0 },
    inference_geo: '',
    iterations: [],
    speed: 'standard',
  };
  const id = String(++serial).padStart(24, '0');
  const start = { model: 'claude-opus-4-6', id: `msg_${id}`, type: 'message', role: 'assistant' };
  for (const block of blocks) {
    const message = { ...start, content: [block], stop_reason, stop_sequence: null, usage };
    addRecord(session, { message, requestId: `req_${id}`, type: 'assistant' });
  }
  return 303 + written + cached;
}

function addClaudeStep(session: Session, step: number): number {
  const id = `toolu_${String(++serial).padStart(24, '0')}`;
  const isShell = step % 2 === 0;
  const input = isShell ? { command: code(200), description: prose(30) } : { file_path: 'a.ts', content: code(1200) };
  const blocks = [
    ...(step % 3 === 1 ? [{ type: 'thinking', thinking: prose(1400), signature: opaque(2000) }] : []),
    ...(step % 5 < 2 ? [{ type: 'text', text: prose(300) }] : []),
    { type: 'tool_use', id, name: isShell ? 'Bash' : 'Write', input, caller: { type: 'direct' } },
  ];
  const tokens = addResponse(session, blocks, 'tool_use');
  addRecord(session, { type: 'progress', data: { type: 'hook_progress', command: code(100) }, toolUseID: id });
  addRecord(session, { attachment: { type: 'hook_success', toolUseID: id, stdout: code(300) }, type: 'attachment' });
  const text = code(isShell ? 1300 : 4300);
  const content = step === 7 ? [{ type: 'text', text }] : text;
  const result = { tool_use_id: id, type: 'tool_result', content, is_error: isShell ? false : undefined };
  const toolUseResult = isShell ? { stdout: text, stderr: '', interrupted: false } : { content: text };
  addRecord(session, { type: 'user', message: { role: 'user', content: [result] } }, { toolUseResult });
  return tokens;
}

function addClaudeTurn(session: Session, promptId: string): number {
  addRecord(session, { promptId, type: 'user', message: { role: 'user', content: prose(1500) } });
  const skill = { role: 'user', content: [{ type: 'text', text: prose(12_000) }] };
  addRecord(session, { promptId, type: 'user', message: skill, isMeta: true });
  let tokens = 0;
  for (let step = 0; step < 10; step++) tokens += addClaudeStep(session, step);
  return tokens + addResponse(session, [{ type: 'text', text: prose(600) }], 'end_turn');
}

/** Each has a subagent, whose records are nested in the session's as older versions write them. Returns the tokens. */
export function writeTranscripts(scratch, sessions: number): number {
  let tokens = 0;
  for (let number = 0; number < sessions; number++) {
    const session = new Session({ at: START + Math.floor((number * HISTORY_MS) / sessions) });
    for (let turn = 0; turn < 6; turn++) tokens += addClaudeTurn(session, idAt(session.now));
    const child = new Session({ at: session.now });
    for (let step = 0; step < 14; step++) tokens += addClaudeStep(child, step);
    for (const { type, message, requestId, uuid } of child.records.filter(({ message }) => message)) {
      const timestamp = iso(session.now);
      const nested =
        type === 'user' ? { type, message, uuid, timestamp } : { type, timestamp, message, requestId, uuid };
      const data = { message: nested, type: 'agent_progress', prompt: '', agentId: `a${number}` };
      addRecord(session, { type: 'progress', data });
    }
    session.save(scratch);
  }
  return tokens;
}
