import * as rules from '../../src/rules/list.ts';
import { SEVERITIES } from '../../src/rules/rule.ts';
import { code, table } from './markdown.ts';

export function ruleReference(): string {
  const ordered = SEVERITIES.flatMap((wanted) => Object.values(rules).filter(({ severity }) => severity === wanted));
  return table(
    ['Rule', 'Severity', 'Looks for'],
    ordered.map(({ id, severity, title }) => [`[${code(id)}](rules/${id}.md)`, severity, title]),
  );
}
