import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { rememberShown } from '../../improve/decisions/choose.ts';
import { type Demo, runDemo, scratchHome } from '../../improve/demo/run.ts';
import { heading, paragraph } from '../../report/blocks.ts';
import { REPORT_FORMATS, type ReportFormat } from '../../report/render.ts';
import { asText } from '../../report/text.ts';
import { shellQuote } from '../../system/text.ts';
import { formatOption } from '../options.ts';
import { print, printJson, printNotice } from '../output.ts';
import { overview } from '../overview.ts';

async function show({ applied, appliedAfterDays, report }: Demo, format: ReportFormat): Promise<void> {
  const label = [
    'SAMPLE: a made-up week, put through the real import and analysis in a scratch home. None of it is your data.',
    `After ${appliedAfterDays} days its user took the advice ${applied.map(({ title }) => `"${title}"`).join(' and ')}. This is the report at the week's end.`,
  ].join('\n');
  if (format === 'json') printJson({ sample: true, ...report, detail: undefined });
  else if (format === 'html') print(await REPORT_FORMATS.html.render(report, label));
  else {
    const daily = asText([heading('What plain "tandem" shows the sample\'s user')]);
    print(
      [asText([paragraph(label)]), REPORT_FORMATS[format].render(report), `${daily}\n${(await overview()).text}`].join(
        '\n\n',
      ),
    );
  }
}

function nextStep(keptFolder: string | undefined): string {
  if (!keptFolder) return 'For your own history, run "tandem". To try the commands above on the sample, add --keep.';
  const variables = Object.entries(scratchHome(keptFolder)).map(([name, path]) => `${name}=${shellQuote(path)}`);
  return `The sample is kept. To try the commands above on it, run this in a shell of its own:\nexport ${variables.join(' ')}`;
}

export default function demo(command: Command): void {
  command
    .description('see the whole loop on a sample week; your own data is not touched')
    .addOption(formatOption(Object.keys(REPORT_FORMATS)))
    .option('--keep', 'keep the scratch home, to try other commands on it')
    .action(async ({ format, keep }: { format: ReportFormat; keep?: boolean }) => {
      const folder = mkdtempSync(join(tmpdir(), 'tandem-demo-'));
      try {
        const result = await runDemo(folder);
        rememberShown(result.report);
        await show(result, format);
        printNotice(`\n${nextStep(keep ? folder : undefined)}`);
      } finally {
        if (!keep) rmSync(folder, { recursive: true, force: true });
      }
    });
}
