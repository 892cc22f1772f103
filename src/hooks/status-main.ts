// The launcher starts this small bundle for `statusline`, when its only option is `--wrap=COMMAND`.
import { runStatusLine } from './status-line.ts';

void runStatusLine(process.argv[3]?.slice('--wrap='.length));
