import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { settingsSchema } from '../../src/config/settings.ts';
import { claudeServer, codexServer } from '../../src/mcp/servers.ts';
import type { Tool } from '../../src/mcp/tool.ts';
import { code } from './markdown.ts';

const everythingOn = settingsSchema.parse({ patterns: ['supervise', 'collab'], cerberus: 'on' });

const schemaOf = ({ input }: Tool) => z.toJSONSchema(input, { io: 'input' });
const namesOf = (tool: Tool): string[] => Object.keys(schemaOf(tool).properties ?? {});

/** An argument is explained where it first appears. */
function argumentsOf(tool: Tool, omitted: string[], explained: Set<string>): string {
  const { properties = {}, required = [] } = schemaOf(tool);
  return Object.entries(properties as Record<string, z.core.JSONSchema.JSONSchema>)
    .filter(([name]) => !omitted.includes(name))
    .map(([name, { enum: values, description }]) => {
      const term = required.includes(name) ? `**${code(name)}**` : code(name);
      const notes = [values?.join(', '), description].filter(Boolean).join('; ');
      if (!notes || explained.has(name + notes)) return term;
      explained.add(name + notes);
      return `${term} (${notes})`;
    })
    .join(', ');
}

function entry(tool: Tool, earlier: Tool[], explained: Set<string>): string {
  const isPart = (other: Tool): boolean =>
    namesOf(other).length > 5 &&
    namesOf(other).every((name) =>
      isDeepStrictEqual(schemaOf(other).properties?.[name], schemaOf(tool).properties?.[name]),
    );
  const base = earlier.find(isPart);
  const own = argumentsOf(tool, base ? namesOf(base) : [], explained);
  const all = [own, base && `the arguments of ${code(base.name)}`].filter(Boolean).join(', and ');
  return `**${code(tool.name)}** ${tool.description}${all && ` It takes ${all}.`}`;
}

export function toolReference(): string {
  const explained = new Set<string>();
  const listed: Tool[] = [];
  return [codexServer(everythingOn), claudeServer(everythingOn)]
    .flatMap(({ name, tools }) => {
      const shared = tools.filter((tool) => listed.some((other) => other.name === tool.name));
      const own = tools.filter((tool) => !shared.includes(tool));
      listed.push(...own);
      return [
        `## The ${code(name)} server`,
        ...own.map((tool, index) => entry(tool, own.slice(0, index), explained)),
        ...(shared.length > 0 ? [`It also has ${shared.map((tool) => code(tool.name)).join(' and ')}.`] : []),
      ];
    })
    .join('\n\n');
}
