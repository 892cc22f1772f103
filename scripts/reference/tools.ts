import * as z from 'zod/mini';
import { settingsSchema } from '../../src/config/settings.ts';
import { claudeServer, codexServer } from '../../src/mcp/servers.ts';
import type { Tool } from '../../src/mcp/tool.ts';
import { code, table } from './markdown.ts';

const everythingOn = settingsSchema.parse({ patterns: ['supervise', 'collab'], cerberus: 'on' });

/** An argument is explained where it first appears. */
function argumentsOf({ input }: Tool, explained: Set<string>): string {
  const { properties = {}, required = [] } = z.toJSONSchema(input, { io: 'input' });
  return Object.entries(properties as Record<string, z.core.JSONSchema.JSONSchema>)
    .map(([name, { enum: values, description }]) => {
      const term = required.includes(name) ? `**${code(name)}**` : code(name);
      const notes = [values?.join(', '), description].filter(Boolean).join('; ');
      if (!notes || explained.has(name + notes)) return term;
      explained.add(name + notes);
      return `${term} (${notes})`;
    })
    .join(', ');
}

export function toolReference(): string {
  const explained = new Set<string>();
  return [codexServer(everythingOn), claudeServer(everythingOn)]
    .flatMap(({ name, tools }) => [
      `## The ${code(name)} server`,
      table(
        ['Tool', 'Does', 'Arguments'],
        tools.map((tool) => [code(tool.name), tool.description, argumentsOf(tool, explained)]),
      ),
    ])
    .join('\n\n');
}
