// A scriptable stand-in for the OpenAI Responses API (SSE), enough to run the
// real Codex CLI with no network and no account.
//
//   const mock = await startMockOpenAi();                      // picks a free port
//   fs.writeFileSync(`${codexHome}/config.toml`, codexConfig(mock.port));
//   mock.enqueue({ shell: 'echo hi' }, { text: 'done' }); // one step per request
//   ... run codex with CODEX_HOME=codexHome MOCK_API_KEY=dummy ...
//   mock.requests;                                       // what Codex sent
//   await mock.close();
//
// A step answers ONE model request. A tool call needs a second step, because
// Codex comes back with the tool's output. With no step queued the reply is "OK".
//   { text: 'hi' }                     assistant message
//   { shell: 'ls', args: {...} }       run a command (args: extra exec_command arguments)
//   { poll: 4711, args: {...} }        write_stdin to that session, with no characters unless args has some
//   { code: 'text(1)' }                a script for the `exec` tool of code mode
//   { patch: '*** Begin Patch\n...' }  apply_patch
//   { call: { name, args, namespace } } any other function tool
//   { items: [...] }                   raw Responses output items
//   { error: 'usage_limit' }           a key of HTTP_ERRORS or STREAM_ERRORS
//   { status: 418, body: {...} }       any other HTTP failure
//   { hang: true }                     open the stream and never finish it
//   { drop: true }                     close the stream before response.completed
// Modifiers, on any step:
//   reasoning: 'text'                  a reasoning summary before the output
//   usage: { input, cached, output, reasoning }
//   rateLimits: { primary: 42, secondary: 7 }   percent used, sent as x-codex-* headers
//   headers: {...}, delayMs: 500
//   heldUntil: promise                 answer only once it has settled
//   times: 3 | 'always'                reuse the step (Codex retries some failures)
//   model: 'gpt-5.5'                   only answer requests for this model
//
// Codex makes "compaction" requests of its own, e.g. when a thread changes model.
// Those take failure steps only, so they cannot swallow a scripted reply.
// With the option `answer: (request) => step`, that function answers every request in place of the queue.
//
// The error bodies are shaped to what Codex parses. They are not recordings of
// the real service.
import http from 'node:http';

const nowSeconds = () => Math.floor(Date.now() / 1000);

/** Failures sent as an HTTP status: name -> () => [status, error object]. */
const HTTP_ERRORS = {
  rate_limit: () => [429, { type: 'requests', code: 'rate_limit_exceeded', message: 'Rate limit reached.' }],
  usage_limit: () => [
    429,
    {
      type: 'usage_limit_reached',
      message: 'The usage limit has been reached',
      plan_type: 'plus',
      resets_at: nowSeconds() + 3600,
    },
  ],
  usage_not_included: () => [429, { type: 'usage_not_included', message: 'Usage not included' }],
  quota: () => [
    429,
    { type: 'insufficient_quota', code: 'insufficient_quota', message: 'You exceeded your current quota.' },
  ],
  unauthorized: () => [
    401,
    { type: 'invalid_request_error', code: 'invalid_api_key', message: 'Incorrect API key provided.' },
  ],
  model_not_found: () => [
    404,
    {
      type: 'invalid_request_error',
      code: 'model_not_found',
      message: 'The model does not exist or you do not have access to it.',
    },
  ],
  bad_request: () => [
    400,
    {
      type: 'invalid_request_error',
      code: 'unsupported_value',
      param: 'reasoning.effort',
      message: 'Unsupported value.',
    },
  ],
  server: () => [500, { type: 'server_error', message: 'The server had an error.' }],
  overloaded: () => [503, { type: 'server_error', code: 'server_is_overloaded', message: 'Overloaded.' }],
};

/** Failures sent inside a 200 stream, as a `response.failed` event. */
const STREAM_ERRORS = {
  context_overflow: {
    code: 'context_length_exceeded',
    message: 'Your input exceeds the context window of this model.',
  },
  stream_quota: { code: 'insufficient_quota', message: 'You exceeded your current quota.' },
  stream_rate_limit: { code: 'rate_limit_exceeded', message: 'Rate limit reached. Please try again in 0.2s.' },
};

/** A config.toml that sends all of Codex's traffic to the mock. */
export function codexConfig(port, { fastFail = false } = {}) {
  const off = fastFail ? '' : '# ';
  return `# Codex, offline, against the mock. Run with MOCK_API_KEY=dummy.
# Top-level keys (model, sandbox_mode, ...) must go above the first [table].
model_provider = "mock"
chatgpt_base_url = "http://127.0.0.1:${port}/backend-api/"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
web_search = "disabled"

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false
apps = false
shell_snapshot = false
daemon_auto_start = false

[model_providers.mock]
name = "mock"
base_url = "http://127.0.0.1:${port}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
# With these two set, failures are reported at once instead of being retried.
${off}request_max_retries = 0
${off}stream_max_retries = 0
`;
}

/** Names of the tools on offer. Newer models get them inside `input`, in namespaces. */
function offeredTools(body) {
  const flatten = (tools = []) =>
    tools.flatMap((tool) => (tool.tools ? flatten(tool.tools) : [tool.name ?? tool.type]));
  return flatten([...(body.tools ?? []), ...(body.input ?? []).flatMap((item) => item.tools ?? [])]);
}

/** Turns a step into output items, using whichever tool style this request offers. */
function outputItems(step, { tools, n, body }) {
  // The built-in provider asks the server to compact, and expects this item back.
  if (body.input?.at(-1)?.type === 'compaction_trigger') return [{ type: 'compaction', encrypted_content: 'mock' }];

  const ids = { id: `item_${n}`, call_id: `call_${n}` };
  const functionCall = (name, args, namespace) => ({
    type: 'function_call',
    ...ids,
    name,
    namespace,
    arguments: JSON.stringify(args ?? {}),
  });
  const customCall = (name, input) => ({ type: 'custom_tool_call', ...ids, name, input });
  // "Code mode" models have one `exec` tool and reach the others from JavaScript.
  const codeMode = tools.includes('exec') && !tools.includes('exec_command');
  const viaCode = (name, arg) => customCall('exec', `text(await tools.${name}(${JSON.stringify(arg)}));`);
  const toolCall = codeMode ? viaCode : functionCall;

  const items = [];
  if (step.reasoning)
    items.push({ type: 'reasoning', id: `rs_${n}`, summary: [{ type: 'summary_text', text: step.reasoning }] });
  if (step.items) items.push(...step.items);
  else if (step.call) items.push(functionCall(step.call.name, step.call.args, step.call.namespace));
  else if (step.patch)
    items.push(codeMode ? viaCode('apply_patch', step.patch) : customCall('apply_patch', step.patch));
  else if (step.code) items.push(customCall('exec', step.code));
  else if (step.shell) items.push(toolCall('exec_command', { cmd: step.shell, login: false, ...step.args }));
  else if (step.poll) items.push(toolCall('write_stdin', { session_id: step.poll, chars: '', ...step.args }));
  else
    items.push({
      type: 'message',
      id: `msg_${n}`,
      role: 'assistant',
      content: [{ type: 'output_text', text: step.text ?? 'OK' }],
    });
  return items;
}

function usageBlock({ input = 100, cached = 0, output = 10, reasoning = 0 } = {}) {
  return {
    input_tokens: input,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: output,
    output_tokens_details: { reasoning_tokens: reasoning },
    total_tokens: input + output,
  };
}

function rateLimitHeaders(rateLimits = {}) {
  const headers = {};
  for (const [window, minutes] of [
    ['primary', 300],
    ['secondary', 10080],
  ]) {
    if (rateLimits[window] === undefined) continue;
    headers[`x-codex-${window}-used-percent`] = rateLimits[window];
    headers[`x-codex-${window}-window-minutes`] = minutes;
    headers[`x-codex-${window}-reset-at`] = nowSeconds() + minutes * 60;
  }
  return headers;
}

function sendJson(res, status, body, headers = {}) {
  res.writeHead(status, { 'content-type': 'application/json', ...headers });
  res.end(JSON.stringify(body));
}

async function play(step, request, res) {
  await step.heldUntil;
  if (step.delayMs) await new Promise((resolve) => setTimeout(resolve, step.delayMs));
  const headers = { ...rateLimitHeaders(step.rateLimits), ...step.headers };
  if (step.status) return sendJson(res, step.status, step.body ?? {}, headers);
  if (step.error in HTTP_ERRORS) {
    const [status, error] = HTTP_ERRORS[step.error]();
    return sendJson(res, status, { error }, headers);
  }

  const id = `resp_${request.n}`;
  const emit = (type, data) => res.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  res.writeHead(200, { 'content-type': 'text/event-stream', ...headers });
  emit('response.created', { response: { id } });
  if (step.hang) return;
  if (step.error) emit('response.failed', { response: { id, status: 'failed', error: STREAM_ERRORS[step.error] } });
  else if (!step.drop) {
    for (const [output_index, item] of outputItems(step, request).entries())
      emit('response.output_item.done', { output_index, item });
    emit('response.completed', { response: { id, status: 'completed', usage: usageBlock(step.usage) } });
  }
  res.end();
}

/**
 * Starts the mock on 127.0.0.1.
 * `strays` lists every other request, including attempts to use the mock as a
 * proxy (always refused): set HTTPS_PROXY to it to check that a run is offline.
 */
export async function startMockOpenAi({ script = [], onRequest, answer } = {}) {
  const queue = [];
  const requests = [];
  const strays = [];
  let count = 0;

  const enqueue = (...steps) => {
    for (const step of steps.flat()) {
      if (step.error && !(step.error in HTTP_ERRORS) && !(step.error in STREAM_ERRORS))
        throw new Error(`unknown error kind: ${step.error}`);
      queue.push({ step, left: step.times === 'always' ? Infinity : (step.times ?? 1) });
    }
  };
  const reset = () => {
    queue.length = requests.length = strays.length = 0;
  };
  const nextStep = ({ model, kind }) => {
    const fits = (step) =>
      (!step.model || step.model === model) && (kind !== 'compaction' || step.error || step.status);
    const index = queue.findIndex(({ step }) => fits(step));
    if (index < 0) return {};
    const entry = queue[index];
    if (--entry.left <= 0) queue.splice(index, 1);
    return entry.step;
  };

  async function handle(req, res) {
    const chunks = [];
    for await (const chunk of req) chunks.push(chunk);
    const json = () => JSON.parse(Buffer.concat(chunks).toString());
    const path = req.url.split('?')[0];

    if (req.method !== 'POST' || !path.endsWith('/responses')) {
      strays.push(`${req.method} ${req.url}`);
      return sendJson(res, 404, { error: { message: 'not mocked' } });
    }

    const body = json();
    const { authorization, ...headers } = req.headers; // never keep a key
    const kind = JSON.parse(headers['x-codex-turn-metadata'] ?? '{}').request_kind ?? 'turn';
    const request = {
      n: ++count,
      at: Date.now(),
      kind,
      model: body.model,
      effort: body.reasoning?.effort,
      tools: offeredTools(body),
      headers,
      body,
    };
    requests.push(request);
    onRequest?.(request);
    await play((answer ?? nextStep)(request), request, res);
  }

  enqueue(script);
  const server = http.createServer((req, res) => {
    handle(req, res).catch((error) =>
      res.headersSent ? res.destroy() : sendJson(res, 400, { error: { message: `mock: ${error.message}` } }),
    );
  });
  server.on('connect', (req, socket) => {
    strays.push(`CONNECT ${req.url}`);
    socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  // The built-in "openai" provider tries a WebSocket first; 426 sends it straight to SSE.
  server.on('upgrade', (_req, socket) =>
    socket.on('error', () => {}).end('HTTP/1.1 426 Upgrade Required\r\nContent-Length: 0\r\n\r\n'),
  );
  await new Promise((resolve, reject) => server.once('error', reject).listen(0, '127.0.0.1', resolve));

  const bound = server.address().port;
  const close = () =>
    new Promise((resolve) => {
      server.close(resolve);
      server.closeAllConnections();
    });
  return { port: bound, url: `http://127.0.0.1:${bound}/v1`, requests, strays, enqueue, reset, close };
}

/** A step: the usage limit of one model. Without these headers, the limit is the whole account's. */
export const MODEL_LIMIT = {
  error: 'usage_limit',
  headers: {
    'x-codex-active-limit': 'codex_other',
    'x-codex-other-limit-name': 'this model',
    'x-codex-other-primary-used-percent': '100',
    'x-codex-other-primary-window-minutes': '300',
  },
};
