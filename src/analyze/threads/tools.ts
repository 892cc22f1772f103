// Divides all use among the tools whose output it carried, and the other causes of cost.

import type { ToolOutput } from '../../log/request.ts';
import { sqlText } from '../tables/database.ts';
import { AMOUNT_COLUMNS, type Amount, type Sum, type Trait, traitValues } from '../usage.ts';
import type { Window } from '../window.ts';
import {
  CAUSE_OF_ROLE,
  type Cause,
  CONVERSATION,
  Conversation,
  REQUEST_FIGURES,
  type Request,
  ROUNDING_USD,
} from './spending.ts';

/** `tool` is a tool, an MCP server as `mcp__NAME`, or another cause in parentheses. Null is a turn with no requests. */
export type ToolSum<Key extends Trait> = Sum<Key> & { tool: string | null };

const LABELS: Partial<Record<Cause, string>> = {
  'startup-context': '(start)',
  conversation: '(conversation)',
  output: '(model output)',
  polling: '(polling)',
  'cold-cache': '(cold cache)',
  'tool-output': '(other tools)',
};

interface Row extends Request {
  conversation: number;
  /** The values of the asked traits, as JSON. Null for a request that only leads up to the slice. */
  traits: string | null;
  isEstimate: boolean;
  isUnpriced: boolean;
  /** The calls that were made just before, and the outputs that are listed on their own, as JSON. */
  calls: string;
}

/** All the tools of a server are one, and so are all skills. */
const familyOf = (tool: string): string => tool.match(/^mcp__.+?(?=__)|^\w+(?=\()/)?.[0] ?? tool;

/** A large output has its own size, and the other calls share the rest evenly. */
function sourcesOf({ calls, toolOutputBytes }: Row): [tool: string, bytes: number][] {
  if (toolOutputBytes === 0) return [];
  const [called, large]: [string[] | null, Pick<ToolOutput, 'tool' | 'bytes'>[] | null] = JSON.parse(calls);
  const sized = (large ?? []).map(({ tool, bytes }): [string, number] => [familyOf(tool), bytes]);
  const small = (called ?? []).map(familyOf);
  for (const [tool] of sized) if (small.includes(tool)) small.splice(small.indexOf(tool), 1);
  const rest = sized.reduce((left, [, bytes]) => Math.max(0, left - bytes), toolOutputBytes);
  return [...sized, ...small.map((tool): [string, number] => [tool, rest / small.length])];
}

const WHOLE_ROLES = Object.keys(CAUSE_OF_ROLE).map(sqlText);

const selectRows = (traits: string): string => `
  SELECT ${REQUEST_FIGURES}, (hash(person, threadId, ${CONVERSATION}, role IN (${WHOLE_ROLES})) >> 11)::DOUBLE AS conversation,
    CASE WHEN isAsked THEN ${traits} END AS traits, priceSource = 'estimate' AS isEstimate, isUnpriced,
    json_array(lag(tools) OVER (PARTITION BY conversation ORDER BY ts, seq), largeOutputs)::VARCHAR AS calls
  FROM thread_requests ORDER BY conversation, ts, seq`;

/** Rounds each amount so that the running total stays as near as can be. */
function roundTokens(amounts: Amount[]): void {
  for (const figure of ['tokens', 'unpricedTokens'] as const) {
    let total = 0;
    for (const amount of amounts) {
      const before = Math.round(total);
      total += amount[figure];
      amount[figure] = Math.round(total) - before;
    }
  }
}

/** A subagent's conversation is divided like the thread's own. A request is counted where its output is. */
export async function toolSumsIn<Key extends Trait>(window: Window, keys: readonly Key[]): Promise<ToolSum<Key>[]> {
  const traits = `json_object(${traitValues(window, keys).map((value, index) => `'${keys[index]}', ${value}`)})::VARCHAR`;
  const groups = new Map<string, Map<string, Amount>>();
  let conversation = new Conversation<string>();
  let current: number | undefined;
  const add = (row: Row): void => {
    if (row.conversation !== current) [conversation, current] = [new Conversation(), row.conversation];
    const isWhole = row.role in CAUSE_OF_ROLE;
    if (!isWhole) conversation.advance(row, sourcesOf(row));
    if (row.traits === null) return;
    const amounts = groups.get(row.traits) ?? new Map<string, Amount>();
    groups.set(row.traits, amounts);
    let requests = 1;
    const charge = (tool: string, usd: number, tokens: number): void => {
      const amount = amounts.get(tool) ?? { requests: 0, tokens: 0, costUsd: 0, estimatedUsd: 0, unpricedTokens: 0 };
      if (amount.tokens === 0) amounts.set(tool, amount);
      amount.requests += requests;
      amount.tokens += tokens;
      amount.costUsd += usd;
      if (row.isEstimate) amount.estimatedUsd += usd;
      if (row.isUnpriced) amount.unpricedTokens += tokens;
      requests = 0;
    };
    if (isWhole) charge(`(${row.role})`, row.usd, row.inputTokens + row.outputTokens);
    else conversation.split(row, (cause, usd, tokens, tool) => charge(tool ?? LABELS[cause] ?? cause, usd, tokens));
  };
  await window.scan(selectRows(traits), ({ rows, names, column }) => {
    const columns = names.map((name) => [name, column(name)] as const);
    const row: Record<string, unknown> = {};
    for (let at = 0; at < rows; at++) {
      for (const [name, values] of columns) row[name] = values.getItem(at);
      add(row as unknown as Row);
    }
  });

  const unitemised = await window.sql<Amount & { traits: string }>(
    `SELECT ${traits} AS traits, ${AMOUNT_COLUMNS} FROM uses WHERE uses.requests = 0 GROUP BY 1 ORDER BY 1`,
  );
  const itemised = [...groups].flatMap(([traits, amounts]) => {
    roundTokens([...amounts.values()]);
    return [...amounts].map(([tool, amount]) => ({ ...JSON.parse(traits), tool, ...amount }));
  });
  return [
    ...itemised.filter(({ requests, tokens, costUsd }) => requests + tokens > 0 || costUsd > ROUNDING_USD),
    ...unitemised.map(({ traits, ...amount }) => ({ ...JSON.parse(traits), tool: null, ...amount })),
  ];
}
