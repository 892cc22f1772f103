import { execa } from 'execa';
import { tandemCommand } from '../system/package.ts';
import { codexPath, tandemPath } from '../system/paths.ts';

/** Shows a job's live view beside the caller, in tmux. Returns a warning when it cannot. */
export async function openTailPane(jobId: string): Promise<string | undefined> {
  const instead = `Run "tandem jobs tail ${jobId}" in a terminal.`;
  const { TMUX, TMUX_PANE } = process.env;
  if (!TMUX) return `No pane was opened, since this is not inside tmux. ${instead}`;
  // A pane gets the environment of the tmux server, not ours.
  const env = [`TANDEM_HOME=${tandemPath()}`, `CODEX_HOME=${codexPath()}`].flatMap((pair) => ['-e', pair]);
  const target = TMUX_PANE ? ['-t', TMUX_PANE] : [];
  const args = ['split-window', '-d', '-h', ...target, ...env, ...tandemCommand('jobs', 'tail', '--hold', jobId)];
  const { failed, stderr } = await execa('tmux', args, { reject: false, stdin: 'ignore', timeout: 5000 });
  return failed ? `tmux opened no pane (${stderr || 'it could not be run'}). ${instead}` : undefined;
}
