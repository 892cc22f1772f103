// An agent can have several homes, each with its own settings. A setting reaches only the sessions of its own.

import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { agents } from '../../agents/registry.ts';
import type { Window } from '../../analyze/window.ts';
import { type Change, isAgentChange, projectOf } from '../../config/change.ts';
import { accountId } from '../../log/quota.ts';
import type { AgentName } from '../../system/vocabulary.ts';

/** The home whose settings these changes edited, unless it is the one in use or has since been moved. */
export function otherHomeOf({ changes }: { changes: Change[] }): string | undefined {
  const { file } =
    changes
      .filter(isAgentChange)
      .find((change) => !projectOf(change) && change.file !== agents[change.agent].settings.file.path()) ?? {};
  return file && existsSync(file) ? dirname(file) : undefined;
}

export const isOfThisHome = (made: { changes: Change[] }): boolean => !otherHomeOf(made);

/** Without the requests of other homes than these, or those in use. A home with no history yet goes by the others'. */
export async function inHomes(window: Window, homes: Partial<Record<AgentName, string>> = {}): Promise<Window> {
  const used = await window.sql<{ agent: AgentName; account: string }>(
    `SELECT DISTINCT agent, account FROM logged_turns WHERE account IS NOT NULL AND agent IN ('codex', 'claude')`,
  );
  const own = used.filter(({ agent, account }) =>
    account.endsWith(accountId(homes[agent] ?? dirname(agents[agent].settings.file.path()), '')),
  );
  const others = used.filter((one) => !own.includes(one) && own.some(({ agent }) => agent === one.agent));
  return window.with({ withoutAccounts: others.map(({ account }) => account) });
}
