// The words that Tandem puts in and around a prompt. They say nothing of what a thread is about.

export const HANDOVER_OPENING = 'This continues an earlier thread that you cannot see.';
export const COMPANION_OPENING = "You are this project's companion";

export const CARRY_ON =
  'Your last turn was cut off by a usage limit. Carry on with the request above from where it stopped, ' +
  'without redoing finished work, and answer it in full.';
/** Goes with a correction to a turn whose answer is parsed. */
export const ANSWER_AGAIN =
  'Do not just acknowledge this. End with your whole answer, in the format that was asked for.';
export const fileLimit = (list: string): string =>
  `Change only these files and folders:\n${list}If the task needs more, stop and say so.`;
export const PROBE_PROMPT = `Classify the task below. Do not carry it out, and run no command. Answer in JSON, with "taskType":
chain-strict (several steps that end in a strict format), adversarial-review (a hunt for defects), tdd (make tests pass),
reasoning (a hard problem with a checkable answer), doc-authoring (a substantial document), or other.`;

export const REVIEW_FORMAT = `Change nothing. Answer in JSON alone, with "findings" and "question".
A finding has a "priority", a "file", a "line" (or null) and an "explanation" of what goes wrong and when.
P1: data loss, a security hole or a crash. P2: wrong behaviour, or a test that fails. P3: worth fixing, but safe to ship. P4: a nit.
No findings means that you checked the work and approve it. If you could not check it, or need an answer first, say so in "question"; otherwise that is null.`;
export const REVIEW_SCOPE = 'Report only defects that these changes bring in.';
export const readingAdvice = (commands: string): string =>
  `Read the changes with ${commands}. Where git takes a text file for binary, add \`--text\`. ` +
  "Read any untracked file or folder whole; its path starts at its repository's top.";

export const PLAN_FORMAT = `Read the code and plan this work. Change nothing: someone else will implement it. Answer in JSON alone:
"files" (each with "path", "change" and "reason"), "risks", "tests" and "question".
If you cannot plan without an answer, ask in "question"; otherwise that is null.`;
export const CONSULTATION =
  'You will implement this plan later. For now change nothing: read the code, and say briefly what is wrong, missing or unclear.';
export const planLacks = (gaps: string): string => `The plan lacks ${gaps}. Send it again, whole.`;
export const READ_PLANNED_FILES = 'Read the files that the plan names.';
export const FIRST_REVIEW = 'The plan is implemented. Review the work against it.';
export const LATER_REVIEW = 'Review the work again as it is now.';
export const REPEAT_FINDINGS = 'If an earlier finding still stands, repeat its explanation word for word.';
export const IMPLEMENTER_SAYS = 'The implementer says:\n';
export const FIX_FINDINGS = 'Fix these findings of the review.\n';

/** It holds only ids, so that whatever Codex wrote reaches the supervisor as a tool's result and never as a prompt. */
export const wakeText = (eventId: string, tool = 'codex-watch'): string =>
  `Tandem: event ${eventId} happened on a Codex task that you supervise. Call the ${tool} tool with action ` +
  `"handle" and id "${eventId}", and do as its "next" says. End your turn once you have acknowledged.`;

const BLANK = '\0';
const PASSAGES = [
  ...[CARRY_ON, fileLimit(BLANK), PROBE_PROMPT, REVIEW_FORMAT, REVIEW_SCOPE, readingAdvice(BLANK)],
  ...[PLAN_FORMAT, CONSULTATION, planLacks(BLANK), READ_PLANNED_FILES, FIRST_REVIEW, LATER_REVIEW, REPEAT_FINDINGS],
  ...[ANSWER_AGAIN, IMPLEMENTER_SAYS, FIX_FINDINGS, wakeText(BLANK, BLANK)],
];
const asPattern = (passage: string): string =>
  passage.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replaceAll(BLANK, '[^]*?');
const ANY_PASSAGE = new RegExp(PASSAGES.map(asPattern).join('|'), 'g');
const PLAN_HEADINGS = /^(Files|Risks|Tests):$/gm;
/** As earlier versions worded it. */
const OLDER_REVIEW = /^(Review .+?\.) Read the changes with `.*\nRead any untracked file.*(\nFocus: .*)?/;

/** Each opening begins a paragraph that stands before the prompt. A passage can stand anywhere. */
export function withoutFraming(prompt: string): string {
  const end = prompt.indexOf('\n\n');
  if (end > 0 && [HANDOVER_OPENING, COMPANION_OPENING].some((opening) => prompt.startsWith(opening))) {
    return withoutFraming(prompt.slice(end + 2).replace(/^Task:\n/, ''));
  }
  const said = prompt.includes(CONSULTATION) ? prompt.replace(PLAN_HEADINGS, '') : prompt;
  return said.match(OLDER_REVIEW)?.slice(1).join('') ?? said.replace(ANY_PASSAGE, '').trim();
}
