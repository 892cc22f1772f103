import type { Report } from '../../improve/report.ts';
import { grouped, percent, roughly } from '../../system/numbers.ts';
import { count } from '../../system/text.ts';
import { utcDay } from '../../system/time.ts';
import { type Block, heading, paragraph } from '../blocks.ts';

function outcomes({ total, threads, ok, failed }: Report['summary']): string {
  if (total === 0) return 'No delegations. "tandem install" records new ones, and "tandem import" reads past ones.';
  const unknown = total - ok - failed;
  const where = threads > 0 ? ` in ${count(threads, 'thread')}` : '';
  const rest = unknown > 0 ? `, ${grouped(unknown)} unknown` : '';
  return `${count(total, 'delegation')}${where}: ${grouped(ok)} ok, ${grouped(failed)} failed${rest}.`;
}

function tokens({ total, withTokens, inputTokens, cachedInputTokens, outputTokens }: Report['summary']): string {
  if (!inputTokens) return '';
  const cached = cachedInputTokens === null ? '' : ` (${percent(cachedInputTokens / inputTokens)} cached)`;
  const output = outputTokens === null ? '' : `, ${roughly(outputTokens)} out`;
  const coverage = withTokens < total ? `, known for ${count(withTokens, 'turn')}` : '';
  return `Tokens: ${roughly(inputTokens)} in${cached}${output}${coverage}.`;
}

function ownUse({ direct }: Report['summary']): string {
  if (direct.total === 0) return '';
  const size = direct.tokens === null ? '' : `, ${roughly(direct.tokens)} tokens`;
  return `Your own use of Codex: ${count(direct.total, 'turn')}${size}.`;
}

export function summarySection({ window, summary }: Report): Block[] {
  return [
    heading(`Tandem: ${count(window.days, 'day')} to ${utcDay(window.until)}`),
    paragraph([outcomes(summary), tokens(summary), ownUse(summary)].join(' ')),
  ];
}
