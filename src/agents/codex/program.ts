/** The one place that says which Codex runs, so that `doctor` checks the same one. execa finds `codex.cmd` too. */
export function codexProgram(): string {
  return process.env.CODEX_BIN || 'codex';
}

export const CODEX_INSTALL_HINT = 'Install it with "npm install -g @openai/codex", or set CODEX_BIN to its path.';
