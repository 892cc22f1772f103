// A developer's own sessions with either agent, as the requests that an import would record.
import type { RecordedRequest, Role } from '../../src/log/request.ts';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../src/system/time.ts';
import type { AgentName } from '../../src/system/vocabulary.ts';
import type { Random } from './random.ts';

/** The healthy values are in `HEALTHY`. A rate is a chance for each request. */
export interface Habits {
  startTokens: number;
  /** The median length of a session. */
  requests: number;
  /** A factor on that length, for a week of larger or smaller work. */
  drift?: number;
  compactsAt: number;
  pollRate: number;
  /** The chance of another poll after each one. */
  pollAgain: number;
  largeOutputRate: number;
  /** Of a pause of 5 to 60 minutes, and of a break of hours. */
  pauseRate: number;
  breakRate: number;
  cachesForAnHour: boolean;
  model?: string;
  serviceTier?: string;
  role: Role;
}

const USUAL = {
  requests: 25,
  pollRate: 0.02,
  pollAgain: 0.2,
  largeOutputRate: 0.01,
  pauseRate: 0.03,
  breakRate: 0.005,
};
/** Each kind of waste happens now and then, as it does to anyone. */
const HEALTHY: Record<AgentName, Habits> = {
  codex: { ...USUAL, startTokens: 19_000, compactsAt: 230_000, cachesForAnHour: true, role: 'main' },
  claude: { ...USUAL, startTokens: 28_000, compactsAt: 380_000, cachesForAnHour: true, role: 'main' },
};

const LENGTH_SPREAD = 0.6;
const COMPACTED_TOKENS = 30_000;

export function session(
  random: Random,
  agent: AgentName,
  startMs: number,
  changed: Partial<Habits> = {},
): RecordedRequest[] {
  const habits = { ...HEALTHY[agent], ...changed };
  const { role, model = 'usual-model', serviceTier, drift = 1 } = habits;
  const threadId = random.id();
  const source = { contextId: threadId, role, model, serviceTier };
  const requests: RecordedRequest[] = [];
  const length = Math.ceil(habits.requests * drift * random.logNormal(LENGTH_SPREAD));
  for (let seq = 1; seq <= length; seq++) {
    const last = requests.at(-1);
    const isPaused = random.chance(habits.pauseRate);
    const isAway = random.chance(habits.breakRate);
    const pauseMs = isPaused ? (6 + 50 * random.uniform()) * MINUTE_MS : 10 * SECOND_MS * random.logNormal(0.7);
    const idleMs = Math.round(isAway ? 2 * HOUR_MS : pauseMs);
    const isLarge = last && random.chance(habits.largeOutputRate);
    const bytes = Math.round(
      isLarge ? 10_000 + 20_000 * random.uniform() : last?.polled ? 300 : 3900 * random.uniform(),
    );
    const grown = last
      ? last.usage.inputTokens + last.usage.outputTokens + Math.round(bytes / 4)
      : Math.round(habits.startTokens * random.logNormal(0.15));
    const afterCompaction = grown > habits.compactsAt;
    const inputTokens = afterCompaction ? COMPACTED_TOKENS : grown;
    const isWarm = last && !afterCompaction && !isAway && (habits.cachesForAnHour || !isPaused);
    const cachedInputTokens = isWarm ? last.usage.inputTokens : 0;
    const cacheWriteTokens = agent === 'claude' ? inputTokens - cachedInputTokens : 0;
    const polls = agent === 'codex' && random.chance(last?.polled ? habits.pollAgain : habits.pollRate);
    requests.push({
      id: random.id(),
      agent,
      threadId,
      turnId: threadId,
      source,
      seq,
      time: last ? last.time + idleMs : startMs,
      idleMs: last && idleMs,
      usage: {
        inputTokens,
        cachedInputTokens,
        cacheWriteTokens,
        cacheWrite1hTokens: habits.cachesForAnHour ? cacheWriteTokens : 0,
        outputTokens: polls ? 60 : Math.round(300 * random.logNormal(0.8)),
        reasoningTokens: 0,
      },
      startsContext: !last && role !== 'forked-subagent',
      afterCompaction,
      polled: polls ? 'command' : undefined,
      tools: [],
      toolOutputBytes: bytes,
      largeOutputs: isLarge ? [{ tool: agent === 'claude' ? 'Bash' : 'exec_command', bytes }] : [],
    });
  }
  return requests;
}
