// A scriptable, dependency-free mock of the Anthropic Messages API: just enough
// to drive the real Claude Code CLI offline. Listens on 127.0.0.1 only.
//
// A script is an array of steps, an object { prompt: steps }, or a function (body, headers) => step.
// In the object form the key is looked for in the user's text, newest message first, so each
// prompt of a session (and each subagent) gets its own steps. The step played is the number of
// assistant messages since that prompt; the mock keeps no state, so retries replay the step.
//
// A step has any of:
//   text: "..."                        a text block
//   tool: "Bash", input: {...}         a tool_use block (tools: [{ tool, input }] for parallel calls)
//   error: { status, type, message }   an HTTP error; with `model: "opus"` only for matching models
//   usage: {...}, headers: {...}, delayMs: N
// Past the last step, and for side requests that offer no tools (titles etc.), it says "done".
import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const DONE = { text: 'done' };
const newId = (prefix) => `${prefix}_${randomBytes(12).toString('hex')}`;
const textOf = ({ content }) =>
  typeof content === 'string' ? content : content.map((block) => block.text ?? '').join('\n');

function pickStep(script, body, headers) {
  if (typeof script === 'function') return script(body, headers) ?? DONE;
  if (!body.tools?.length) return DONE;
  const { messages } = body;
  const turnsAfter = (i) => messages.slice(i + 1).filter((m) => m.role === 'assistant').length;
  if (Array.isArray(script)) return script[turnsAfter(-1)] ?? DONE;
  for (let i = messages.length - 1; i >= 0; i--) {
    if (messages[i].role !== 'user') continue;
    const key = Object.keys(script).find((k) => textOf(messages[i]).includes(k));
    if (key !== undefined) return script[key][turnsAfter(i)] ?? DONE;
  }
  return DONE;
}

function toMessage(step, model) {
  const calls = step.tools ?? (step.tool ? [step] : []);
  const content = calls.map((c) => ({ type: 'tool_use', id: newId('toolu'), name: c.tool, input: c.input ?? {} }));
  if (step.text !== undefined || !calls.length) content.unshift({ type: 'text', text: step.text ?? DONE.text });
  return {
    id: newId('msg'),
    type: 'message',
    role: 'assistant',
    model,
    content,
    stop_reason: calls.length ? 'tool_use' : 'end_turn',
    stop_sequence: null,
    usage: {
      input_tokens: 100,
      output_tokens: 20,
      cache_creation_input_tokens: 0,
      cache_read_input_tokens: 0,
      ...step.usage,
    },
  };
}

function sendJson(res, status, value, headers) {
  res.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(value));
}

function sendError(res, { status = 500, type = 'api_error', message = 'mock error' }, headers) {
  sendJson(res, status, { type: 'error', error: { type, message } }, headers);
}

function sendStream(res, message, headers) {
  res.writeHead(200, { 'content-type': 'text/event-stream', 'request-id': newId('req'), ...headers });
  const emit = (type, data) => res.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  emit('message_start', { message: { ...message, content: [], stop_reason: null } });
  message.content.forEach((block, index) => {
    const isText = block.type === 'text';
    emit('content_block_start', {
      index,
      content_block: isText ? { type: 'text', text: '' } : { ...block, input: {} },
    });
    emit('content_block_delta', {
      index,
      delta: isText
        ? { type: 'text_delta', text: block.text }
        : { type: 'input_json_delta', partial_json: JSON.stringify(block.input) },
    });
    emit('content_block_stop', { index });
  });
  emit('message_delta', { delta: { stop_reason: message.stop_reason, stop_sequence: null }, usage: message.usage });
  emit('message_stop', {});
  res.end();
}

/** Starts the mock. Auth headers are never recorded. */
export async function startMockAnthropic({ script = [] } = {}) {
  const requests = [];

  async function handle(req, res) {
    const chunks = [];
    for await (const chunk of req) chunks.push(chunk);
    const body = chunks.length ? JSON.parse(Buffer.concat(chunks).toString('utf8')) : {};
    const { authorization, 'x-api-key': apiKey, ...headers } = req.headers;
    const entry = { at: new Date().toISOString(), method: req.method, url: req.url, headers, body };
    requests.push(entry);

    const path = req.url.split('?')[0];
    // A rough count: 4 characters = 1 token.
    if (path === '/v1/messages/count_tokens')
      return sendJson(res, 200, { input_tokens: Math.ceil(JSON.stringify(body).length / 4) });
    if (path !== '/v1/messages') return sendError(res, { status: 404, type: 'not_found_error', message: path });

    const step = pickStep(script, body, headers);
    if (step.delayMs) await sleep(step.delayMs);
    if (step.error && body.model.includes(step.error.model ?? '')) return sendError(res, step.error, step.headers);
    const message = toMessage(step, body.model);
    return body.stream ? sendStream(res, message, step.headers) : sendJson(res, 200, message, step.headers);
  }

  const server = createServer((req, res) =>
    handle(req, res).catch((error) =>
      res.headersSent
        ? res.destroy()
        : sendError(res, { status: 400, type: 'invalid_request_error', message: String(error) }),
    ),
  );
  await new Promise((resolve, reject) => server.once('error', reject).listen(0, '127.0.0.1', resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close: () =>
      new Promise((resolve) => {
        server.close(resolve);
        server.closeAllConnections();
      }),
  };
}
