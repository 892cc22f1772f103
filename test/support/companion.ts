import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { addClaude } from './hosts.ts';
import { put } from './scratch.ts';
import { createWorld } from './world.ts';

/** A machine with the real Claude Code, past its first-run dialogs. `script` gets the world, for its paths. */
export async function companionWorld(script = {}) {
  const world = createWorld();
  const claude = await addClaude(world, typeof script === 'function' ? script(world) : script);
  const state = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: ['dummy'] },
    projects: { [world.project]: { hasTrustDialogAccepted: true } },
  };
  const setState = (more = {}) => put(join(world.home, '.claude.json'), { ...state, ...more });
  setState();
  return {
    world,
    claude,
    setState,
    /** A dummy subscription login. The proxy keeps any request for the account on this machine. */
    logIn() {
      const login = { accessToken: 'dummy', expiresAt: Date.now() + 86_400_000, scopes: ['user:inference'] };
      put(world.claudePath('.credentials.json'), { claudeAiOauth: { ...login, subscriptionType: 'max' } });
      Object.assign(world.env, { HTTPS_PROXY: claude.url, NO_PROXY: '127.0.0.1', CLAUDE_CODE_MAX_RETRIES: '0' });
      setState({ customApiKeyResponses: { approved: [], rejected: ['dummy'] } });
    },
    /** The JSON of a `tandem companion` command that must succeed. */
    companion: (...args) => world.json(['companion', ...args]),
    /** What a `tandem companion` command that must fail says. */
    async refusal(...args) {
      const { exitCode, stderr, stdout } = await world.tandem(['companion', ...args]);
      if (exitCode === 0) throw new Error(`it succeeded: ${stdout}`);
      return stderr;
    },
    /** All that the model was sent in its last request with tools. */
    lastSent: () => JSON.stringify(claude.requests.findLast(({ body }) => body.tools?.length).body.messages),
  };
}

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

/** Points every kind of mention and instruction at a private file. Returns a task with the mentions. */
export async function leadOutside({ world, setState }) {
  const secret = (name) => put(join(world.home, 'private', name), `OUTSIDE ${name}`);
  const link = (path, target) => {
    mkdirSync(dirname(join(world.project, path)), { recursive: true });
    symlinkSync(target, join(world.project, path));
  };
  await world.run('git', ['init', '-q']);
  const linked = ['CLAUDE.local.md', 'AGENTS.md', '.claude/CLAUDE.md', '.claude/rules/é [1].md', 'a (1)/CLAUDE.md'];
  for (const [index, path] of [...linked, 'a (1)/b/AGENTS.md', 'deep/CLAUDE.md', 'door.md'].entries())
    link(path, secret(`${index}.md`));
  link('.claude/rules/folder', dirname(secret('rules/rule.md')));
  link('.claude/rules/circle', '.');
  const inside = {
    'CLAUDE.md': `INSIDE-top @docs/more.md @door.md **@${secret('bold.md')}**`,
    'docs/more.md': `INSIDE-import @~/private/home.md#part @../../home/private/up.md`,
    '.claude/rules/own.md': `INSIDE-rule @${secret('from rule.md').replace(' ', '\\ ')}`,
    'deep/file': 'INSIDE-file',
  };
  for (const [path, text] of Object.entries(inside)) put(join(world.project, path), text);
  for (const name of ['home.md', 'up.md']) secret(name);
  put(world.claudePath('CLAUDE.md'), 'INSIDE-user');
  // With this answer on record, Claude Code itself would import from anywhere.
  const answers = { hasTrustDialogAccepted: true, hasClaudeMdExternalIncludesApproved: true };
  setState({ projects: { [world.project]: answers } });
  const image = put(join(world.home, 'private', 'shot.png'), Buffer.from(PIXEL, 'base64'));
  return `Explain @~/private/home.md @${secret('whole.md')} @"${secret('two words.md')}" @../../door.md ${image}\n@../../../home/private/up.md`;
}

const resetsAt = Math.floor(Date.now() / 1000) + 7200;
export const LIMIT_RESET = new Date(resetsAt * 1000).toISOString();

/** The headers in which the service tells a subscriber's limits. */
export const limitHeaders = (fields) =>
  Object.fromEntries(
    Object.entries({ reset: resetsAt, '5h-reset': resetsAt, '5h-utilization': 0.42, ...fields }).map(
      ([name, value]) => [`anthropic-ratelimit-unified-${name}`, String(value)],
    ),
  );

export const limitStep = (claim, overageReason?) => ({
  error: { status: 429, type: 'rate_limit_error', message: 'no' },
  headers: limitHeaders({
    status: 'rejected',
    'representative-claim': claim,
    ...(overageReason && { 'overage-status': 'rejected', 'overage-disabled-reason': overageReason }),
  }),
});
