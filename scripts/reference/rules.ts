import { RULES } from '../../src/rules/index.ts';
import { type Rule, SEVERITIES } from '../../src/rules/rule.ts';
import { code } from './markdown.ts';

const entry = ({ id, title, severity, manual: { fires, fix, rejectIf } }: Rule): string =>
  `**${code(id)}**${severity === 'medium' ? '' : ` (${severity})`}: ${title}. ${fires} ${fix} Reject it if ${rejectIf}.`;

const isReplayed = ({ needs }: Rule): boolean => needs.includes('requests');

export function ruleReference(): string {
  const ordered = SEVERITIES.flatMap((wanted) => RULES.filter(({ severity }) => severity === wanted));
  return [
    '## Rules on all your use',
    ...ordered.filter(isReplayed).map(entry),
    '## Rules on delegations, threads and quota',
    ...ordered.filter((rule) => !isReplayed(rule)).map(entry),
  ].join('\n\n');
}
