import { existsSync } from 'node:fs';
import { count, roughly } from '../system/text.ts';
import { formatDuration } from '../system/time.ts';
import { AGENT_LABELS, type AgentName } from '../system/vocabulary.ts';
import { COMPACTION_MS, REREAD_TOKENS, SUMMARY_TOKENS } from './replay/assumptions.ts';
import { compactedTokens, type Recording } from './replay/recording.ts';
import { COMPACT_PERCENT, KEYS, mechanicsOf, withKey } from './replay/settings.ts';
import type { Variant } from './rule.ts';
import { type AgentContext, agentChange, mildestOf, replayRule, type Tried } from './shared/replayed.ts';

/** Claude Code's are all below its default window, since a larger value would raise that for its current models. */
const VALUES = { codex: [400, 300, 200, 180, 150, 120], claude: [350, 300, 250, 200] };
/** A limit must let a compacted context grow this much, or the agent would do little but compact. */
const ROOM_TO_WORK = { usually: 2, inEveryProject: 1.5 };

/** Whatever the report is narrowed to, the setting reaches every project. */
const selectStarts = (agent: AgentName): string => `
  SELECT project, max(tokens) AS tokens FROM (
    SELECT project, median(contextTokens) AS tokens FROM all_requests
    WHERE agent = '${agent}' AND role = 'main' AND startsContext GROUP BY project, model
  ) GROUP BY project ORDER BY project`;

const restartAfter = (recording: Recording, startTokens: number): number =>
  compactedTokens(recording, startTokens) + REREAD_TOKENS.usual;

/** Whether sessions with this start would compact again almost at once. */
export const isTooTight = (recording: Recording, limit: number, startTokens: number): boolean =>
  limit < ROOM_TO_WORK.inEveryProject * restartAfter(recording, startTokens);

interface Option {
  value: number;
  limit: number;
  /** Set when the value is safe only in these projects. */
  projects?: string[];
}

async function safeOptions({ agent, recording, present, setting, sql }: AgentContext): Promise<Option[]> {
  const used = new Set(recording.contexts.map(({ project }) => project));
  const largest = recording.columns.input.reduce((most, size) => Math.max(most, size), 0);
  const options = VALUES[agent].flatMap((thousands): Option[] => {
    const value = thousands * 1000;
    const limit = mechanicsOf(agent, withKey(setting, KEYS[agent].compactAt, value)).compactAt ?? value;
    return limit < Math.min(present.compactAt ?? Infinity, largest) ? [{ value, limit }] : [];
  });
  if (options.length === 0) return [];
  const starts = await sql<{ project: string | null; tokens: number }>(selectStarts(agent));
  return options.flatMap(({ value, limit }): Option[] => {
    const safe = starts.filter(({ tokens }) => !isTooTight(recording, limit, tokens));
    if (safe.length === starts.length)
      return limit >= ROOM_TO_WORK.usually * restartAfter(recording, recording.usualStart) ? [{ value, limit }] : [];
    // Only Claude Code has personal settings for one project.
    const projects = safe.flatMap(({ project, tokens }) => {
      const hasRoom = limit >= ROOM_TO_WORK.usually * restartAfter(recording, tokens);
      return project && hasRoom && used.has(project) && existsSync(project) ? project : [];
    });
    return agent === 'claude' && projects.length > 0 ? [{ value, limit, projects }] : [];
  });
}

function pauses(compactions: number, eachMs: number): string {
  if (compactions === 0) return 'The compactions would have come sooner, and no more often.';
  const inAll = compactions > 1 ? `, or ${formatDuration(compactions * eachMs)} in all` : '';
  return `There would have been ${count(compactions, 'more compaction')}, each a pause of about ${Math.round(eachMs / 1000)} seconds${inAll}.`;
}

function advice(context: AgentContext, { value: option, replayed }: Tried<Option>): Variant {
  const { agent, recording, setting, present } = context;
  const { value, limit, projects } = option;
  const sizes = recording.columns.input;
  const over = sizes.reduce((all, size) => all + Number(size > limit), 0);
  const largest = sizes.reduce((most, size) => Math.max(most, size), 0);
  const label = AGENT_LABELS[agent];
  const evidence = [
    `Every request sends the whole context again, and ${count(over, 'request')} sent more than ${roughly(limit)} tokens, up to ${roughly(largest)}.`,
    present.compactAt &&
      `${label} now compacts at about ${roughly(present.compactAt)}, and the saving counts from there.`,
    agent === 'claude' && setting(COMPACT_PERCENT) !== null && `These sizes allow for your ${COMPACT_PERCENT[1]}.`,
    projects && 'Your other projects start too large for this limit, and keep theirs.',
  ];
  const change = agentChange(context, agent, KEYS[agent].compactAt, value);
  const compactions = Math.max(0, replayed.compactions);
  return {
    title: `Have ${label} compact at about ${roughly(limit)} tokens${projects ? ` in ${count(projects.length, 'project')}` : ''}`,
    evidence: evidence.filter(Boolean).join(' '),
    replayed,
    value,
    adds: { count: compactions, noun: 'compaction' },
    assumes: `The work stays the same. Each compaction pays for a ${roughly(SUMMARY_TOKENS[agent])} summary, a fresh context and ${roughly(REREAD_TOKENS.usual)} of reading again.`,
    downside: `A summary loses detail. ${pauses(compactions, COMPACTION_MS[agent])}`,
    fix: { changes: projects?.map((project) => ({ ...change, project, from: null })) ?? [change] },
  };
}

export default replayRule({
  id: 'late-compaction',
  title: 'Context is carried far past the size at which compacting would pay',
  manual: {
    fires:
      'The rule tries lower limits, down to twice the size of a freshly compacted context. A limit must leave room to work in every project that it reaches.',
    fix: 'It sets `model_auto_compact_token_limit` or `autoCompactWindow`, the latter for single projects if it is not safe for all.',
    rejectIf: 'your work needs details from early in a long session',
  },
  async diagnose(context) {
    const { saving } = context;
    const choice = mildestOf(await safeOptions(context), ({ limit, projects }) =>
      saving(projects ? { inProjects: { projects, compactAt: limit } } : { compactAt: limit }),
    );
    return choice && { ...advice(context, choice), variants: () => choice.among.map((one) => advice(context, one)) };
  },
});
