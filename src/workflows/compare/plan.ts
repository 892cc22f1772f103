// Settles what a comparison is of, or finds the unfinished one that it resumes. Planning stores no record.

import { isDeepStrictEqual } from 'node:util';
import type { Change, SettingChange } from '../../config/change.ts';
import { isAgentChange, settingChanges, settingOf } from '../../config/change.ts';
import { withValue } from '../../config/keys.ts';
import type { Settings } from '../../config/settings.ts';
import { settingsSchema, skillSettings } from '../../config/settings.ts';
import { readConfig } from '../../config/store.ts';
import { checkChanges } from '../../improve/decisions/make-changes.ts';
import { isComparable, REVIEW_SKILL } from '../../improve/paired/offer.ts';
import type { PairedComparison } from '../../improve/paired/record.ts';
import { readComparisons } from '../../improve/paired/record.ts';
import { keyedHash } from '../../log/fingerprint.ts';
import { askGit } from '../../runner/workspace/git.ts';
import { workspaceRoot } from '../../runner/workspace/root.ts';
import { UserError } from '../../system/errors.ts';
import { randomId } from '../../system/store.ts';
import { truncate } from '../../system/text.ts';
import { isoTime, timeInFileName } from '../../system/time.ts';
import { validate } from '../../system/validate.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import type { Commands, FoundTasks } from './coding.ts';
import { CodingTasks, findCodingTasks } from './coding.ts';
import { withCopy } from './copy.ts';
import { requireSandbox } from './sandbox.ts';
import type { Asked, Subject } from './subject.ts';
import { readSettingsFile, serverOf, USAGE } from './subject.ts';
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
  const settings = options.settings ? readSettingsFile(agent, options.settings) : undefined;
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
