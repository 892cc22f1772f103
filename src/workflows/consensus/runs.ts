import * as z from 'zod/mini';
import { DEFAULT_COST_CAP_TOKENS } from '../../config/list.ts';
import { readConfig } from '../../config/store.ts';
import { budgetStore, createBudget } from '../../runner/limits.ts';
import { UserError } from '../../system/errors.ts';
import type { Collection } from '../../system/files.ts';
import { randomId, Store } from '../../system/store.ts';
import { printable } from '../../system/text.ts';
import { isoTime } from '../../system/time.ts';
import { type Consensus, LABELS, mergePlans } from './merge.ts';
import { HEADS, type Head, type HeadPlan } from './topics.ts';

/** Ids and scores only: neither the task nor a plan is stored. */
const runSchema = z.object({
  runId: z.string(),
  createdAt: z.string(),
  heads: z.array(z.object({ head: z.enum(HEADS), nonce: z.string(), budget: z.optional(z.string()) })),
  capTokens: z.number(),
  result: z.optional(
    z.object({ heads: z.array(z.enum(HEADS)), score: z.number(), label: z.enum(LABELS), codexTokens: z.number() }),
  ),
});

export type ConsensusRun = z.infer<typeof runSchema>;

const CODEX_HEADS: Head[] = ['h2', 'h3'];
/** Where `cat` joined files that end in no newline, the next plan's heading is on the same line. */
const NONCE_LINE = /^[ \t*`_]*cerberus-nonce[*`_]*:[ \t*`_]*(\w+)[ \t*`_]*(?:$|(?=#))/im;

const runs = new Store('consensus', /^[0-9a-f]{8}$/, runSchema);

export function startRun(): ConsensusRun {
  const { usageMode, cerberusConfig } = readConfig().settings;
  if (usageMode === 'none') {
    throw new UserError('Two of the three heads need Codex, and the usage mode is "none".', 'Plan without Cerberus.');
  }
  const capTokens = cerberusConfig.costCapTokens || DEFAULT_COST_CAP_TOKENS;
  const heads = HEADS.map((head) => ({
    head,
    nonce: randomId(3),
    // A share each, so that the faster head cannot leave the other with nothing.
    budget: CODEX_HEADS.includes(head) ? createBudget(Math.ceil(capTokens / CODEX_HEADS.length)) : undefined,
  }));
  const run: ConsensusRun = { runId: randomId(4), createdAt: isoTime(), heads, capTokens };
  return runs.write(run.runId, run);
}

/** Newest first. */
export function listRuns(): Collection<ConsensusRun> {
  const { items, problems } = runs.list();
  return { items: items.sort((a, b) => b.createdAt.localeCompare(a.createdAt)), problems };
}

/** A nonce line ends each plan and says whose it is. */
function splitPlans(input: string, run: ConsensusRun): HeadPlan[] {
  const parts = printable(input.replace(/\r\n?|\ufeff/g, '\n')).split(NONCE_LINE);
  if (parts.pop()?.replace(/[-`~\s]/g, '')) {
    throw new UserError(
      'The last plan does not end with a "cerberus-nonce:" line.',
      'Pass each plan whole, or leave it out.',
    );
  }
  const plans: HeadPlan[] = [];
  for (let index = 0; index < parts.length; index += 2) {
    const [text = '', nonce = ''] = parts.slice(index, index + 2);
    const head = run.heads.find((issued) => issued.nonce === nonce.toLowerCase())?.head;
    const hint = 'Leave that plan out, or run its head again.';
    if (!head) throw new UserError(`Run ${run.runId} did not issue the nonce of plan ${plans.length + 1}.`, hint);
    if (plans.some((plan) => plan.head === head)) throw new UserError(`Two plans carry the nonce of ${head}.`, hint);
    plans.push({ head, text });
  }
  return plans;
}

export interface Merged extends Consensus {
  runId: string;
  codexTokens: number;
  capTokens: number;
  /** Heads that were to ask Codex, and whose budget shows no turn. */
  withoutCodex: Head[];
}

export function mergeRun(runId: string, input: string): Merged {
  const run = runs.require(runId, 'run', 'Run "tandem consensus list" to see them.');
  const consensus = mergePlans(splitPlans(input, run), readConfig().settings.cerberusConfig);
  const { heads, score, label } = consensus;
  const spent = run.heads.flatMap(({ head, budget }) =>
    budget ? { head, tokens: budgetStore.read(budget)?.spentTokens } : [],
  );
  const codexTokens = spent.reduce((total, { tokens = 0 }) => total + tokens, 0);
  runs.write(runId, { ...run, result: { heads, score, label, codexTokens } });
  const withoutCodex = spent.filter(({ head, tokens }) => tokens === 0 && heads.includes(head)).map(({ head }) => head);
  return { runId, ...consensus, codexTokens, capTokens: run.capTokens, withoutCodex };
}
