// Settles what a comparison is of and what it will cost, or finds the unfinished one that it resumes. Planning stores
// no record.

import { isDeepStrictEqual } from 'node:util';
import { sum } from 'simple-statistics';
import { agents } from '../../agents/registry.ts';
import { currentAccounts } from '../../analyze/limits.ts';
import { sqlText, sqlTime } from '../../analyze/tables/database.ts';
import { withWindow } from '../../analyze/window.ts';
import { type Change, isAgentChange, type SettingChange, settingChanges, settingOf } from '../../config/change.ts';
import { withValue } from '../../config/keys.ts';
import { type Settings, settingsSchema, skillSettings } from '../../config/settings.ts';
import { readConfig } from '../../config/store.ts';
import type { Unstored } from '../../import/summary.ts';
import { checkChanges } from '../../improve/decisions/make-changes.ts';
import { IS_OWN_REVIEW } from '../../improve/measures/measures.ts';
import { isComparable, REVIEW_SKILL } from '../../improve/paired/offer.ts';
import { areCoding, type PairedComparison, readComparisons } from '../../improve/paired/record.ts';
import { keyedHash } from '../../log/fingerprint.ts';
import { totalTokens } from '../../log/row.ts';
import { askGit, workspaceRoot } from '../../runner/workspace/git.ts';
import { UserError } from '../../system/errors.ts';
import { randomId } from '../../system/store.ts';
import { truncate } from '../../system/text.ts';
import { isoTime, MINUTE_MS, timeInFileName } from '../../system/time.ts';
import { validate } from '../../system/validate.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { CodingTasks, type Commands, type FoundTasks, findCodingTasks } from './coding.ts';
import { withCopy } from './copy.ts';
import { requireSandbox } from './sandbox.ts';
import { type Asked, readComparedSettings, type Subject, serverOf, USAGE } from './subject.ts';
import { pickTasks } from './tasks.ts';

export const DEFAULT_PAIRS = 20;

/** The record, and what it takes to run that is not stored. */
export interface Plan {
  comparison: PairedComparison;
  commands?: Commands;
  /** From `--settings`. */
  settings?: object;
  servers: string[];
  dropped?: FoundTasks['dropped'];
}

interface PlanOptions extends Asked {
  signal?: AbortSignal;
  onTried?: (found: number, commit: string) => void;
}

function reviewArms(changes: SettingChange[], skill: string | undefined): PairedComparison['arms'] {
  const config = readConfig();
  const changed = changes.reduce((stored, { key, to }) => withValue(stored, key, to ?? undefined), config.stored);
  const next = validate(settingsSchema, changed, 'The setting', 'Nothing was run; give a value that fits.');
  const ofReviews = (settings: Settings): PairedComparison['arms']['old'] => {
    const usual = settings.model.codex.primary;
    const { model = usual.id, effort = usual.reasoning } = skillSettings(settings, skill ?? REVIEW_SKILL);
    return { ...(model && { model }), ...(effort && { effort }) };
  };
  const arms = { old: ofReviews(config.settings), new: ofReviews(next) };
  if (changes.length === 0 || !isDeepStrictEqual(arms.old, arms.new)) return arms;
  throw new UserError(
    `Reviews would run as they do today: ${skill ?? REVIEW_SKILL} has that value already, or one of its own that outranks it.`,
    `Name another value, or the skill's own setting, as in "tandem compare effort=low".`,
  );
}

/** The changes that can be compared with this agent on this kind of task. It refuses any other. */
function comparable({ candidateId, changes }: Subject, agent: AgentName, asked: Asked): PairedComparison['changes'] {
  const refuse = (reason: string, hint = USAGE): never => {
    throw new UserError(`${truncate(candidateId, 200)} cannot be compared: ${reason}.`, hint);
  };
  const [theirs, ours] = [changes.filter(isAgentChange), changes.filter((change: Change) => !isAgentChange(change))];
  const skills = new Set(ours.flatMap((change) => settingOf(change)?.skill ?? []));
  if (changes.length === 0 && !asked.settings) refuse('it changes no setting');
  if (ours.length > 0 && (!isComparable(ours) || skills.size > 1 || agent !== 'codex' || asked.check))
    refuse("of Tandem's settings, a comparison varies only the model and the effort of one skill's reviews by Codex");
  for (const change of theirs) {
    if (change.agent !== agent) refuse('it is for the other agent', 'Leave out --agent.');
    const server = serverOf(change);
    if (server && !asked.mcp?.includes(String(server)))
      refuse('MCP servers are off on both sides', `Let today's side call it with --mcp=${server}.`);
  }
  checkChanges(ours, 'Run "tandem suggest" for advice on the present value.');
  return [...settingChanges(ours), ...theirs];
}

export async function planComparison(subject: Subject, cwd: string, options: PlanOptions): Promise<Plan> {
  const { candidateId, title } = subject;
  const { check, setup, pairs, mcp: servers = [], signal, onTried } = options;
  if (setup && !check) throw new UserError('--setup is for coding tasks.', 'Give --check too.');
  const agent = options.agent ?? subject.agent ?? subject.changes.find(isAgentChange)?.agent ?? 'codex';
  const changes = comparable(subject, agent, options);
  const [skill] = changes.flatMap((change) => settingOf(change)?.skill ?? []);
  const arms = agent === 'codex' && !check ? reviewArms(settingChanges(changes), skill) : { old: {}, new: {} };
  const settings = options.settings ? readComparedSettings(agent, options.settings) : undefined;
  if (!(await askGit(cwd, ['rev-parse', '--show-toplevel'])))
    throw new UserError(`${cwd} is in no git repository.`, 'Run it in a repository whose commits are like your work.');
  const repository = await workspaceRoot(cwd);
  if (check || agent === 'claude') await withCopy(repository, (copy) => requireSandbox(copy, agent));

  const unstored = { commands: check ? { check, setup } : undefined, settings, servers };
  const optionsHash = check || settings || servers.length > 0 ? keyedHash(JSON.stringify(unstored)) : undefined;
  const identity = { candidateId, agent, changes, arms, repository, optionsHash };
  const isSame = (one: PairedComparison): boolean =>
    isDeepStrictEqual({ ...one, ...identity, askedPairs: pairs ?? one.askedPairs }, { optionsHash: undefined, ...one });
  const unfinished = readComparisons().items.findLast((one) => !one.end && isSame(one));
  if (unfinished) return { ...unstored, comparison: unfinished };

  const [{ commands }, askedPairs] = [unstored, pairs ?? DEFAULT_PAIRS];
  const { tasks, dropped } = commands
    ? await withCopy(repository, (copy) =>
        findCodingTasks(new CodingTasks(copy, commands, signal), repository, askedPairs, onTried),
      )
    : { tasks: await pickTasks(repository, askedPairs), dropped: undefined };
  const id = `${timeInFileName()}-${randomId(3)}`;
  const about = { id, title, startedAt: isoTime(), measure: 'cost', skill, askedPairs, tasks } as const;
  return { ...unstored, dropped, comparison: { ...identity, ...about, hasSettingsFile: settings && true } };
}

const DAYS = 90;
/** The median headless turn in published histories has 444,000 tokens. Most of them are cached input. */
const USUAL_TURN = { inputTokens: 440_000, cachedInputTokens: 380_000, outputTokens: 4000 };

export interface CostEstimate {
  turns: number;
  /** How many of the user's turns it goes by. With none, it takes a usual size. */
  basedOn: number;
  tokens: number;
  costUsd: number;
  /** For each window of the quota whose use the log explains. */
  quota: { windowMinutes: number; usedPercent: number; takesPercent: number }[];
}

type Usual = Record<keyof typeof USUAL_TURN, number> & { turns: number; model: string | null };

/** Both sides are taken to use today's tokens, since the saving is what the comparison is to find out. */
export function estimateCost(
  { agent, tasks, arms, skill = REVIEW_SKILL }: PairedComparison,
  unstored?: Unstored,
): Promise<CostEstimate> {
  const { quota } = agents[agent];
  const pairs = tasks.filter(({ pair }) => !pair).length;
  return withWindow({ days: DAYS, unstored, accounts: currentAccounts() }, async ({ sql, pricing }) => {
    const alike = areCoding(tasks)
      ? `turns WHERE filesChanged > 0`
      : `delegations WHERE (${IS_OWN_REVIEW} OR isReview OR skill = ${sqlText(skill)})`;
    const [own] = await sql<Usual>(
      `SELECT count(*) AS turns, mode(model) AS model, ${Object.keys(USUAL_TURN).map((name) => `avg(${name}) AS ${name}`)}
       FROM ${alike} AND agent = $agent AND outcome = 'ok' AND inputTokens > 0`,
      { agent },
    );
    const usual = own?.turns ? own : { ...USUAL_TURN, model: null };
    const costs = [arms.old, arms.new].map(({ model }) =>
      pricing.costOf({ ...usual, agent, model: model ?? usual.model }),
    );
    const tokens = Math.round(2 * pairs * totalTokens(usual));
    const windows: CostEstimate['quota'] = [];
    for (const { windowMinutes, usedPercent, resetsAt = '' } of quota.last()?.windows ?? []) {
      const startMs = Date.parse(resetsAt) - windowMinutes * MINUTE_MS || Date.now();
      const [spent] = await sql<{ tokens: number | null }>(
        `SELECT sum(inputTokens + outputTokens) AS tokens FROM quota_turns
         WHERE agent = ${sqlText(agent)} AND ts >= ${sqlTime(startMs)}`,
      );
      if (spent?.tokens && usedPercent > 0)
        windows.push({ windowMinutes, usedPercent, takesPercent: (usedPercent * tokens) / spent.tokens });
    }
    return {
      turns: 2 * pairs,
      basedOn: own?.turns ?? 0,
      tokens,
      costUsd: pairs * sum(costs),
      quota: windows,
    };
  });
}
