import { type Command, InvalidArgumentError } from 'commander';
import { readConfig } from '../../config/store.ts';
import { runLogHook } from '../../hooks/log.ts';
import { OUTCOMES, type Row } from '../../log/row.ts';
import { appendRows } from '../../log/store.ts';
import { UserError } from '../../system/errors.ts';
import { isoTime } from '../../system/time.ts';
import { SANDBOXES } from '../../system/vocabulary.ts';
import { canonicalThreadId } from '../../threads/id.ts';
import { checkedNote } from '../../threads/thread.ts';
import { approvalPolicyOption, choiceOption, skillName, wholeNumber } from '../options.ts';
import { printNotice } from '../output.ts';

function word(text: string): string {
  if (/^[\w.:-]{1,128}$/.test(text)) return text;
  throw new InvalidArgumentError('Give one word; longer text belongs in --notes.');
}

function trueOrFalse(text: string): boolean {
  if (text === 'true' || text === 'false') return text === 'true';
  throw new InvalidArgumentError('Give true or false.');
}

async function logByHand(fields: Partial<Row>): Promise<void> {
  const { usageMode } = readConfig().settings;
  appendRows([{ ts: isoTime(), observer: 'manual', origin: 'manual', agent: 'codex', usageMode, ...fields }]);
  printNotice('Logged.');
}

export default function log(command: Command): void {
  command
    .description("log a delegation by hand, or from a hook's payload")
    .option('--from-stdin', 'read a Claude Code hook payload; always exits 0 and prints nothing')
    .option('--skill <name>', 'the kind of work', skillName)
    .addOption(choiceOption('--outcome <outcome>', 'how it ended', OUTCOMES).default('ok'))
    .option('--error-kind <kind>', 'why it failed, such as quota', word)
    .option('--tool <name>', 'the tool that was called', word, 'mcp__codex__codex')
    .option('--thread-id <id>', 'the Codex thread', canonicalThreadId)
    .addOption(choiceOption('--sandbox <mode>', 'the sandbox it ran in', SANDBOXES))
    .addOption(approvalPolicyOption())
    .option('--prompt-chars <n>', "the prompt's length", wholeNumber(0))
    .option('--response-chars <n>', "the reply's length", wholeNumber(0))
    .option('--elapsed-ms <n>', 'how long it took', wholeNumber(0))
    .option('--via-agent [true|false]', 'it ran in a subagent', trueOrFalse, false)
    .option('--notes <text>', 'a remark to keep', checkedNote)
    .action(({ fromStdin, ...fields }: Partial<Row> & { fromStdin?: boolean }) => {
      if (fromStdin) return runLogHook();
      if (Object.keys(fields).some((name) => command.getOptionValueSource(name) === 'cli')) return logByHand(fields);
      throw new UserError(
        'Nothing was logged: "tandem log" records a turn that Tandem did not see, and you described none.',
        'Try "tandem log --skill=codex-review --outcome=ok". To read the log, run "tandem analyze" or "tandem threads".',
      );
    });
}
