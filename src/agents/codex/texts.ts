import { groupBy } from '../../system/groups.ts';
import type { Activity } from '../agent.ts';
import { answerIn } from '../answers.ts';
import { asText, fieldsOf } from '../fields.ts';
import type { Exchange, ThreadTexts, ToolCall } from '../history.ts';
import { readThreadNames } from './queries.ts';
import { scriptsIn, toOutput } from './rollout/calls.ts';
import { fileIdInName, inThreadOrder, listRollouts, threadIdInName } from './rollout/files.ts';
import { ACTIVITY, messageLabeller, parsingWithLabels } from './rollout/messages.ts';
import type { Interest, RolloutRecord } from './rollout/records.ts';
import { CALLS, END, forEachRecord, OUTPUTS, PROMPTS, parsing, START, toPrompt } from './rollout/records.ts';
import { inputOf, toToolUses } from './rollout/tools.ts';

/** The editor extension puts the open files and the selection before this heading. */
const AFTER_EDITOR_CONTEXT = /^## My request for Codex:\s*/m;
const CALL_ID = /"call_id":"([^"]*)"/;
/** A command's session or a script's cell, as a poll or an output names it. */
const RUNNING = /(?:(?:session|cell) ID |(?:session|cell)_id\\?"?\s*:\s*["']?)(\w+)/;
/** An output names both before its own text. */
const HEAD_BYTES = 800;

const typedPrompt = ({ payload }: RolloutRecord): string => toPrompt(payload).split(AFTER_EDITOR_CONTEXT).at(-1) ?? '';

function exchangesIn(paths: string[]): Exchange[] {
  const exchanges: (Exchange & { activity: Activity[] })[] = [];
  const label = messageLabeller();
  const visit = (record: RolloutRecord): undefined => {
    const { kind, payload, time } = record;
    const isPrompt = PROMPTS.includes(kind);
    // Without turn ids, only a prompt shows that a turn begins.
    if (kind === START || (isPrompt && exchanges.at(-1)?.turnId === undefined)) {
      const turnId = kind === START ? asText(payload.turn_id) : undefined;
      exchanges.push({ turnId, time, prompt: '', files: [], activity: [] });
    }
    const open = exchanges.at(-1);
    if (!open) return;
    if (isPrompt) open.prompt ||= typedPrompt(record);
    if (kind === END) open.answer = asText(payload.last_agent_message) ?? asText(fieldsOf(payload.error).message);
    const activity = ACTIVITY[kind]?.(payload);
    label(kind, activity);
    if (activity?.type === 'message') open.activity.push(activity);
    if (activity?.type === 'files') open.files.push(...activity.paths);
  };
  const activities = Object.keys(ACTIVITY).filter((kind) => !kind.endsWith('CommandExecution'));
  for (const path of paths) forEachRecord(path, parsingWithLabels(START, END, ...PROMPTS, ...activities), visit);
  return exchanges.map(({ activity, answer, ...exchange }) => ({ ...exchange, answer: answerIn(activity) || answer }));
}

function callsIn(path: string, contextId: string): ToolCall[] {
  const calls = new Map<unknown, ToolCall>();
  const interestIn = (kind: string): Interest => (OUTPUTS.includes(kind) ? 'skim' : parsing(...CALLS)(kind));
  forEachRecord(path, interestIn, ({ kind, payload, time, line }): undefined => {
    if (OUTPUTS.includes(kind)) {
      const head = line.toString('latin1', 0, HEAD_BYTES);
      const call = calls.get(payload.call_id ?? CALL_ID.exec(head)?.[1]);
      if (call) Object.assign(call, { bytes: toOutput(line, call).bytes, started: RUNNING.exec(head)?.[1] });
      return;
    }
    const input = inputOf(payload);
    const [{ name: tool = 'unknown', polled } = {}] = toToolUses(payload, () => []);
    calls.set(payload.call_id, {
      contextId,
      time,
      tool,
      script: tool === 'apply_patch' ? undefined : scriptsIn(input).join('\n') || undefined,
      bytes: 0,
      polled: polled === 'command' ? (RUNNING.exec(input)?.[1] ?? '') : undefined,
    });
  });
  return [...calls.values()];
}

export function codexTexts(): ThreadTexts {
  const files = listRollouts(() => {});
  const rollouts = groupBy(files, threadIdInName);
  const pathsOf = (threadId: string): string[] => inThreadOrder(threadId, rollouts.get(threadId) ?? []);
  let names: Map<string, string> | undefined;
  return {
    title(threadId) {
      names ??= readThreadNames();
      return names.get(threadId);
    },
    somePrompt: (threadId, test) =>
      pathsOf(threadId).some((path) => {
        let isFound = false;
        forEachRecord(path, parsing(...PROMPTS), (record) => {
          isFound = test(typedPrompt(record));
          return isFound ? 'stop' : undefined;
        });
        return isFound;
      }),
    exchanges: (threadId) => exchangesIn(pathsOf(threadId)),
    calls(_, contextIds) {
      const byId = groupBy(files, fileIdInName);
      return contextIds.flatMap((id) => (byId.get(id) ?? []).slice(0, 1).flatMap((path) => callsIn(path, id)));
    },
  };
}
