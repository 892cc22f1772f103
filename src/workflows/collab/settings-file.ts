import { parse } from 'yaml';
import { UserError } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';

type Values = Record<string, unknown>;

const FRONT_MATTER = /^---[ \t]*\n(.*?)^---[ \t]*$/ms;

/** `review: {enabled: true}` and `review.enabled: true` are the same. */
function flatten(value: unknown, path: string[] = []): [string, unknown][] {
  if (typeof value !== 'object' || Array.isArray(value)) return [[path.join('.'), value]];
  return Object.entries(value ?? {}).flatMap(([key, inner]) => flatten(inner, [...path, key]));
}

function readFrontMatter(path: string): Values {
  const text = readText(path)?.replace(/\r\n?/g, '\n').trimStart();
  if (!text?.startsWith('---')) return {};
  const hint = 'Correct it, or move the file away.';
  const yaml = text.match(FRONT_MATTER)?.[1];
  if (yaml === undefined) throw new UserError(`The front matter of ${path} has no closing "---".`, hint);
  let values: Values;
  try {
    // In YAML 1.1, "no" and "off" are false, as people mean them.
    values = Object.fromEntries(flatten(parse(yaml, { version: '1.1', logLevel: 'error' })));
  } catch (error) {
    throw new UserError(`The front matter of ${path} is not valid YAML (${String(error).split(/:?\n/)[0]}).`, hint);
  }
  if ('' in values) throw new UserError(`The front matter of ${path} is no list of "key: value" lines.`, hint);
  return values;
}

/** Reads a `codex-collab.local.md` into Tandem's names for the settings. The values are not yet checked. */
export function readSettingsFile(path: string): Values {
  const file = readFrontMatter(path);
  const roundsOf = (loop: string): unknown => (file[`${loop}.enabled`] === false ? 1 : file[`${loop}.max_iterations`]);
  const checkpoint = file['claude_leads.safety_checkpoint'];
  const settings = {
    workflow: file.workflow === 'auto' ? 'codex-leads' : file.workflow,
    model: file.model,
    planSandbox: file.sandbox,
    maxPlanRounds: roundsOf('exchange'),
    askOnQuestions: file['exchange.user_confirm'],
    maxReviewRounds: roundsOf('review'),
    askOnFixes: file['review.user_confirm'],
    implementSandbox: file['claude_leads.sandbox'],
    consult: file['claude_leads.consult_codex'],
    checkpoint: checkpoint === undefined ? undefined : checkpoint !== 'none' && checkpoint !== false,
    maxClaudeReviewRounds: roundsOf('claude_leads.review'),
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}
