// The words that Tandem puts around a prompt. They say nothing of what a thread is about.

export const HANDOVER_OPENING = 'This continues an earlier thread that you cannot see.';
export const COMPANION_OPENING = "You are this project's companion";

const REVIEW = /^(Review .+?\.) Read the changes with `.*\nRead any untracked file.*(\nFocus: .*)?/;

/** Each opening begins a paragraph that stands before the prompt. */
export function withoutFraming(prompt: string): string {
  const end = prompt.indexOf('\n\n');
  if (end > 0 && [HANDOVER_OPENING, COMPANION_OPENING].some((opening) => prompt.startsWith(opening))) {
    return withoutFraming(prompt.slice(end + 2).replace(/^Task:\n/, ''));
  }
  return prompt.match(REVIEW)?.slice(1).join('') ?? prompt;
}
