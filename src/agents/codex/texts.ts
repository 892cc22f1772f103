import { groupBy } from '../../system/groups.ts';
import type { Activity } from '../agent.ts';
import { answerIn } from '../answers.ts';
import { asText, fieldsOf } from '../fields.ts';
import type { Exchange, ThreadTexts } from '../texts.ts';
import { messageLabeller, parsingWithLabels } from './answers.ts';
import { readThreadNames } from './open-threads.ts';
import { inThreadOrder, listRollouts, threadIdInName } from './rollout/files.ts';
import { forEachRecord, PROMPTS, parsing, type RolloutRecord } from './rollout/lines.ts';
import { ACTIVITY, END, START } from './rollout/messages.ts';
import { toPrompt } from './rollout/records.ts';

/** The editor extension puts the open files and the selection before this heading. */
const AFTER_EDITOR_CONTEXT = /^## My request for Codex:\s*/m;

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

export function codexTexts(): ThreadTexts {
  const rollouts = groupBy(
    listRollouts(() => {}),
    threadIdInName,
  );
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
  };
}
