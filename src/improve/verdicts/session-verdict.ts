import type { AgentChange } from '../../config/change.ts';
import { roughly, shellQuote } from '../../system/text.ts';
import { DAY_MS } from '../../system/time.ts';
import { writableKey } from '../agent-settings/allowed.ts';
import type { LedgerEntry } from '../decisions/ledger.ts';
import { MIN_UNITS } from '../statistics/weigh.ts';
import { judgeBeforeAfter } from './before-after.ts';
import { confoundersOf } from './confounders.ts';
import { endingOf } from './ending.ts';
import { inForceOf } from './in-force.ts';
import type { Evidence } from './observed.ts';
import { endAtPace } from './pace.ts';
import { WHOLE_AGENT } from './reach.ts';
import { SESSIONS_BEFORE_MS, sessionsAround } from './sessions.ts';
import { bareVerdict, type Verdict } from './verdict.ts';

/** A limit has done nothing to a session at half its size, so choosing sessions by that size favours neither side. */
const REACHED_FROM = 0.5;

/** Compares an agent's sessions before a change of its own settings with those that began after it. */
export async function sessionVerdict(entry: LedgerEntry, change: AgentChange, evidence: Evidence): Promise<Verdict> {
  const { window, config, ledger } = evidence;
  const ending = endingOf(entry, evidence);
  const limitsContext = writableKey(change)?.sign === 'context';
  const scope = {
    agent: change.agent,
    changedMs: Date.parse(entry.ts),
    endMs: Math.min(window.until, ending?.ts ? Date.parse(ending.ts) : Infinity),
    minContext: (limitsContext && Number(change.to) * REACHED_FROM) || 0,
  };
  const sample = await sessionsAround(window, scope);
  const inForce = await inForceOf(window, scope, change, entry.rule);
  const judgement = judgeBeforeAfter('sessionCost', sample, limitsContext ? ['compactions'] : []);
  if (!judgement) {
    const size = scope.minContext > 0 ? ` that reached ${roughly(scope.minContext)} tokens` : '';
    const note = `The ${SESSIONS_BEFORE_MS / DAY_MS} days before the change have fewer than ${MIN_UNITS} sessions${size} to compare with.`;
    return { ...bareVerdict('done', note), inForce };
  }
  const others = ledger.filter((other) => other !== entry);
  const turns = [...sample.before, ...sample.after];
  const pace = { threads: new Set(turns.map(({ threadId }) => threadId)).size, firstMs: turns[0]?.startMs ?? null };
  const isHarmful = judgement.state === 'worse' && (ending?.isInForce ?? true);
  return {
    ...judgement,
    basis: 'observational',
    inForce,
    expectedEnd: endAtPace(pace, window.until, judgement.needs),
    note: judgement.state === 'done' ? 'Too few sessions recorded their requests to compare.' : undefined,
    confounders: confoundersOf(sample, WHOLE_AGENT, others, config.settings),
    command: isHarmful ? `tandem suggest --undo=${shellQuote(entry.candidateId)}` : undefined,
  };
}
