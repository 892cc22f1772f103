import fc from 'fast-check';
import { expect, test } from 'vitest';
import { codexCallsIn } from '../../src/agents/codex/command-line.ts';
import { shellQuote } from '../../src/system/text.ts';

const WRAPPINGS = [
  (script) => `sh -c ${shellQuote(script)}`,
  (script) => `timeout -k 5 60 bash -lc ${shellQuote(script)}`,
  (script) => `env A=1 /bin/sh -c ${shellQuote(script)}`,
  (script) => `( ${script} )`,
  (script) => `echo hi | { ${script}; }`,
  (script) => `true\n${script}`,
  (script) => `if true; then ${script}; fi`,
  (script) => `eval ${shellQuote(script)}`,
];
const wrappings = fc.array(fc.constantFrom(...WRAPPINGS), { maxLength: 3 });
const wrap = (script, layers) => layers.reduce((inner, layer) => layer(inner), script);
const prompts = fc.stringMatching(/^[a-z "'$;|&#(é\\]{0,20}$/).map((text) => `Fix ${text}`);

test('a call is found once, with its prompt, however it is wrapped', () => {
  fc.assert(
    fc.property(prompts, wrappings, (prompt, layers) => {
      const calls = codexCallsIn(wrap(`codex exec -s read-only ${shellQuote(prompt)}`, layers));
      expect(calls).toMatchObject([{ action: 'start', sandbox: 'read-only' }]);
      expect([prompt, undefined]).toContain(calls[0].prompt);
    }),
  );
});

test('a mention is no call, however it is wrapped', () => {
  const mentions = fc.constantFrom('echo', 'grep -r', 'git commit -m', 'printf %s');
  fc.assert(
    fc.property(mentions, prompts, wrappings, (program, prompt, layers) => {
      expect(codexCallsIn(wrap(`${program} ${shellQuote(`; codex exec ${prompt}`)}`, layers))).toEqual([]);
    }),
  );
});

test('no text makes the parser throw', () => {
  const pieces = fc.constantFrom(
    'codex',
    ' exec ',
    '$(',
    ')',
    '"',
    "'",
    '<<E\n',
    '\n',
    '`',
    '{',
    '|',
    '&',
    ' -c ',
    'sh',
    '\\',
  );
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 14 }), (parts) => Array.isArray(codexCallsIn(parts.join('')))),
    { numRuns: 1000 },
  );
});

test.each([
  [
    'codex exec -m m -c model_reasoning_effort="low" resume abc go',
    { action: 'resume', resumeId: 'abc', model: 'm', effort: 'low' },
  ],
  ["codex exec - <<'E'\nfrom a here-document\nE", { action: 'start', prompt: 'from a here-document\n' }],
  ['cd /srv && codex --yolo exec go &', { sandbox: 'danger-full-access', directory: '/srv/', isDetached: true }],
  ['codex debug app-server send-message-v2 go', { action: 'server' }],
  ['npx -y @openai/codex@latest review', { action: 'review' }],
  ['node "/a b/codex-companion.mjs" task --write go', { origin: 'plugin', sandbox: 'workspace-write' }],
])('%j', (script, call) => {
  expect(codexCallsIn(script)).toMatchObject([call]);
});
