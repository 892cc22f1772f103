/** The one place that says which Claude Code runs, so that `doctor` checks the same one. */
export function claudeProgram(): string {
  return process.env.CLAUDE_BIN || 'claude';
}

export const CLAUDE_INSTALL_HINT =
  'Install it with "npm install -g @anthropic-ai/claude-code", or set CLAUDE_BIN to its path.';

export const resumeCommand = (sessionId: string): string => `claude --resume ${sessionId}`;
