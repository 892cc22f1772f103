import { isDeepStrictEqual } from 'node:util';
import * as prompts from '@clack/prompts';
import { agents, type CodexModel } from '../../agents/registry.ts';
import type { Settings } from '../../config/settings.ts';
import { currentAnswer, toValue, UNSET, withAnswers, withPlanDefaults } from '../../install/answers.ts';
import { allowRuleNotices } from '../../install/planners/settings.ts';
import { type Proposal, planProposal, proposedSettings } from '../../install/proposal.ts';
import { QUESTIONS, type Question } from '../../install/questions.ts';
import { printable } from '../../system/text.ts';
import { modelNameSchema } from '../../system/vocabulary.ts';
import { describeSettings, summarizeSteps } from './describe.ts';

const output = process.stderr;

/** Undefined when the user cancels. */
async function ask(
  question: Question,
  settings: Settings,
  catalog?: CodexModel[],
): Promise<string | string[] | undefined> {
  const { title: message, kind, hints, unset } = question;
  const current = [currentAnswer(question, settings)].flat();
  const offered = (catalog && question.offered?.(settings, catalog)) ?? question.values;
  // A model that was set by hand stays on offer. An effort that the chosen model does not take does not.
  const values = [...new Set([...(unset ? [UNSET] : []), ...offered, ...(kind === 'model' ? current : [])])];
  const options = values.map((value) => ({ value, label: value === UNSET ? unset : value, hint: hints?.[value] }));

  let answer: string | string[] | symbol;
  if (kind === 'many') {
    answer = await prompts.multiselect({ message, options, initialValues: current, required: false, output });
  } else if (offered.length > 0) {
    answer = await prompts.select({ message, options, initialValue: current[0], output });
  } else {
    answer = await prompts.text({
      message: `${message} (empty for ${unset})`,
      initialValue: current[0] === UNSET ? '' : current[0],
      defaultValue: UNSET,
      validate: (text) => (text ? modelNameSchema.safeParse(text).error?.issues[0]?.message : undefined),
      output,
    });
  }
  return prompts.isCancel(answer) ? undefined : (answer as string | string[]);
}

async function askAll(proposal: Proposal): Promise<Proposal | undefined> {
  const catalog = await agents.codex.listModels();
  let { answers } = proposal;
  for (const question of QUESTIONS) {
    const settings = proposedSettings({ ...proposal, answers });
    if (question.isRelevant?.(settings) === false) continue;
    const answer = await ask(question, settings, catalog);
    if (answer === undefined) return undefined;
    if (isDeepStrictEqual(answer, currentAnswer(question, settings))) continue;
    const named = { [question.key]: toValue(question, answer) };
    answers = { ...answers, ...withPlanDefaults(withAnswers(proposal.stored, answers), named) };
  }
  return { ...proposal, answers };
}

async function askAboutServer(proposal: Proposal): Promise<Proposal | undefined> {
  if (!proposal.hasOtherServer || proposal.consent.server) return proposal;
  const message = 'Another MCP server is registered as "codex". Replace it? Uninstall puts it back.';
  const server = await prompts.confirm({ message, initialValue: false, output });
  return prompts.isCancel(server)
    ? undefined
    : { ...proposal, consent: { ...proposal.consent, server: server === true } };
}

function review(proposal: Proposal, title: string): Promise<string | symbol> {
  const steps = planProposal(proposal);
  const notices = [...proposal.notices, ...allowRuleNotices(steps)];
  const parts = [describeSettings(proposedSettings(proposal)), summarizeSteps(steps), notices.join('\n')];
  prompts.log.step([title, ...parts.filter(Boolean).map(printable)].join('\n\n'), { output });
  const options = [
    { value: 'apply', label: 'Apply' },
    { value: 'edit', label: 'Edit', hint: 'go through the questions' },
    { value: 'cancel', label: 'Cancel' },
  ];
  return prompts.select({ message: 'Set Tandem up like this?', options, output });
}

/** Returns what the user accepted, or undefined if they cancelled. */
export async function runWizard(start: Proposal, { questionsFirst = false }): Promise<Proposal | undefined> {
  const isRecommended = Object.keys({ ...start.stored, ...start.answers }).every((key) => key === 'figuresOnly');
  let proposal = await askAboutServer(start);
  for (let edits = questionsFirst; proposal; edits = true) {
    if (edits) proposal = await askAll(proposal);
    const verdict = proposal && (await review(proposal, isRecommended && !edits ? 'Recommended set-up' : 'Review'));
    if (verdict !== 'edit') return verdict === 'apply' ? proposal : undefined;
  }
  return undefined;
}
