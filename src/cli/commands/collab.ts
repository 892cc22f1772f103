import { type Command, InvalidArgumentError } from 'commander';
import * as z from 'zod/mini';
import { WORKFLOWS } from '../../config/list.ts';
import { describeCheckpoints, describeRestore, describeRestorePlan, describeStep } from '../../report/collab.ts';
import { describeTurn } from '../../report/turn.ts';
import { USER } from '../../runner/request.ts';
import type { Restored, RestoreOptions } from '../../runner/workspace/restore.ts';
import { hasSnapshot, listCheckpoints } from '../../runner/workspace/snapshot.ts';
import { terminationSignal } from '../../system/process.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { restoreRun, type Started, startCollab, takeStep } from '../../workflows/collab/collab.ts';
import { planSchema } from '../../workflows/collab/plan.ts';
import type { CallSettings } from '../../workflows/collab/settings.ts';
import type { Action, StepInput } from '../../workflows/collab/step.ts';
import { restoreAndNote } from '../../workflows/follow-work.ts';
import { findingSchema } from '../../workflows/review/findings.ts';
import { choiceOption, commaList, modelName, subcommand, wholeNumber } from '../options.ts';
import { type Format, printAs, printing, printNotice, readable } from '../output.ts';
import { readPrompt } from '../turn.ts';

const PLAN_SHAPE = '{"files":[{"path":"…","change":"…","reason":"…"}],"risks":["…"],"tests":["…"]}';
const FINDINGS_SHAPE = '[{"priority":"P2","file":"…","line":1,"explanation":"…"}]';

function json<T>(schema: z.ZodMiniType<T>, shape: string): (text: string) => T {
  return (text) => {
    const value = parseJsonAs(schema, text);
    if (value === undefined) throw new InvalidArgumentError(`Give JSON such as ${shape}.`);
    return value;
  };
}

function showStart({ run, instruction, notices = [] }: Started): string {
  return [...(run ? [`Run ${run}`] : []), ...notices, `Next: ${instruction}`].join('\n');
}

const showingPlan: RestoreOptions = { onPlan: (plan) => printNotice(describeRestorePlan(plan)) };
const restore = (checkpoint: string): Promise<Restored> => restoreAndNote(checkpoint, showingPlan);

function addStep(parent: Command, action: Action, description: string): Command {
  return subcommand(parent, `${action} <run> [prompt...]`, description)
    .option('--force', 'run despite a hold after a usage limit')
    .action(async (run: string, words: string[], options: StepInput & { force?: boolean; format: Format }) => {
      const prompt = words.length > 0 ? await readPrompt(words) : undefined;
      const call = { caller: USER, force: options.force, options: { signal: terminationSignal() } };
      const step = await takeStep(run, action, { ...options, prompt }, call);
      printAs(options.format, step, describeStep);
      if (step.turn && options.format === 'text') printNotice(describeTurn(step.turn).join('\n'));
      if (step.turn?.error) process.exitCode = 1;
    });
}

export default function collab(command: Command): void {
  command
    .description('plan, implement and review with Codex, one step at a time')
    .addHelpText('after', '\nEach step prints what to do next. A prompt of "-" is read from standard input.');
  subcommand(command, 'start', 'begin a run, and print its id')
    .addOption(choiceOption('--workflow <name>', 'who plans and reviews', WORKFLOWS))
    .option('--model <id>', "Codex's model", modelName)
    .option('--max-plan-rounds <n>', 'the cap on planning', wholeNumber(1))
    .option('--max-review-rounds <n>', 'the cap on reviews', wholeNumber(1))
    .option('--cwd <folder>', 'where the work is')
    .action(printing((call: CallSettings & { cwd?: string }) => startCollab(call, USER), showStart));
  addStep(command, 'plan', 'have Codex plan the task; when Claude leads, submit --plan').option(
    '--plan <json>',
    PLAN_SHAPE,
    json(planSchema, PLAN_SHAPE),
  );
  addStep(command, 'implement', 'when Claude leads, have Codex carry out one task within --files').option(
    '--files <list>',
    'the files and folders that it may change',
    commaList,
  );
  addStep(command, 'review', 'have Codex review the work; when Claude leads, submit --findings').option(
    '--findings <json>',
    FINDINGS_SHAPE,
    json(z.array(findingSchema), FINDINGS_SHAPE),
  );
  const about = "put the files back as they were before Codex first wrote; also takes a checkpoint's id";
  subcommand(command, 'restore <run>', about).action(
    printing((id: string) => (hasSnapshot(id) ? restore(id) : restoreRun(id, USER, showingPlan)), describeRestore),
  );
  subcommand(command, 'undo <checkpoint>', 'take back a restore').action(printing(restore, describeRestore));
  subcommand(command, 'checkpoints', 'list what can be put back, and any restore that was interrupted').action(
    printing(() => readable(listCheckpoints()), describeCheckpoints),
  );
}
