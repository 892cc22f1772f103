const LONG_CONTEXT_CHARS = 20_000;
const CEILING = 0.95;

export interface Task {
  prompt: string;
  /** An example of the output that is wanted. */
  sample?: string;
  /** How often Claude alone is known to get such tasks right, from 0 to 1. */
  claudeSuccessRate?: number;
}

export interface Signals {
  chain: boolean;
  strictOutput: boolean;
  defectHunt: boolean;
  review: boolean;
  testDriven: boolean;
  hardReasoning: boolean;
  claudeAtCeiling: boolean;
  longContext: boolean;
  promptChars: number;
}

// Every repeat is bounded or cannot overlap itself, so a long prompt takes linear time.
const STEP_MARKER = /(?<!\S)(?:(?:\d{1,3}|[a-z])[.)] |(?:first|then|finally)[,:]|step ?\d)/gi;
const STRICT_OUTPUT = [
  /\b(?:valid json|json only|only json|no prose|schema|required fields|yaml|csv|fenced (?:code )?block)\b/i,
  /\b(?:as|return|emit|format|output)(?: [\w-]{1,20}){0,5} table\b/i,
  /\b(?:fields|keys|columns) ?:(?:[^,\n]{1,40},){3}/i,
];
const STRICT_SAMPLE = /```(?:json[c5]?|yaml|ts|typescript)\b/i;
const QUOTED_KEY = /"[\w -]{1,60}" ?:/g;
const DEFECT = 'bugs?|vulnerabilit(?:y|ies)|contradictions?|race conditions?|defects?|flaws?';
const HUNT = new RegExp(
  `\\b(?:find\\b[^.!?\\n]{0,40}\\b(?:${DEFECT}|issues?|edge cases?)|security (?:audit|bugs?|vulnerabilit(?:y|ies)|review)|` +
    'adversarial|race conditions?|injection|xss|xxe|toctt?ou|prototype pollution|ssrf|csrf|deserialization)\\b',
  'i',
);
/** "Find the open issues" and "dependency injection" are no hunt without one of these. */
const GRAVE_WORD = new RegExp(`\\b(?:${DEFECT}|security|races?)\\b`, 'i');
const TEST_DRIVEN = /\b(?:failing tests?|tdd|implement to pass|make the (?:failing )?tests? pass)\b/i;
const HARD_REASONING =
  /\b(?:np-hard|sat solver|puzzles?|prove that|algorithm correctness|formal verification|constraint satisfaction)\b/i;

const occurrences = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

/** Keywords, in English only. */
export function readSignals({ prompt, sample = '', claudeSuccessRate = 0 }: Task): Signals {
  const text = prompt.replace(/[^\S\n]+/g, ' ');
  return {
    chain: occurrences(text, STEP_MARKER) >= 2,
    strictOutput:
      STRICT_OUTPUT.some((pattern) => pattern.test(`${text}\n${sample}`)) ||
      STRICT_SAMPLE.test(sample) ||
      occurrences(sample, QUOTED_KEY) >= 4,
    defectHunt: HUNT.test(text) && GRAVE_WORD.test(text),
    review: /\b(?:review|audit)\b/i.test(text),
    testDriven: TEST_DRIVEN.test(text),
    hardReasoning: HARD_REASONING.test(text),
    claudeAtCeiling: claudeSuccessRate >= CEILING,
    longContext: prompt.length > LONG_CONTEXT_CHARS,
    promptChars: prompt.length,
  };
}
