import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { claudeStateFile, namesLauncher } from '../locations.ts';
import { ofKind, type Planner } from '../resource.ts';
import { planJsonFile, readUserJson } from './json-file.ts';

const ENTRY = ['mcpServers', 'codex'];
const NAME = 'MCP server "codex"';

const entrySchema = z.looseObject({
  command: z.optional(z.string()),
  args: z.optional(z.array(z.string())),
  env: z.optional(z.record(z.string(), z.string())),
});
const stateSchema = z.looseObject({ mcpServers: z.optional(z.looseObject({ codex: z.optional(entrySchema) })) });

export type ServerEntry = z.infer<typeof entrySchema>;

export function registeredServer(): ServerEntry | undefined {
  return readUserJson(claudeStateFile(), stateSchema)?.mcpServers?.codex;
}

export function isTandemServer({ command = '', args = [] }: ServerEntry): boolean {
  return [command, ...args].some(namesLauncher);
}

export const planServer: Planner = (resources, record, consent) =>
  planJsonFile(claudeStateFile(), stateSchema, record, (document, record) => {
    const [wanted] = ofKind(resources, 'server');
    const found = entrySchema.safeParse(document.valueAt(ENTRY)).data;
    const isOurs = found !== undefined && isTandemServer(found);
    if (!wanted) {
      if (!isOurs) return [];
      if (record.replacedServer) document.replaceText(ENTRY, record.replacedServer);
      else document.remove(ENTRY);
      return [{ action: 'remove', detail: record.replacedServer ? `${NAME}; the earlier one is put back` : NAME }];
    }

    const entry = { type: 'stdio', command: wanted.command, args: wanted.args };
    if (!found) {
      document.add(ENTRY, entry);
      return [{ action: 'add', detail: NAME }];
    }
    if (isOurs) {
      // The user may have added a timeout or variables of their own.
      if (isDeepStrictEqual(found, { ...found, ...entry })) return [];
      document.replace(ENTRY, { ...found, ...entry });
      return [{ action: 'update', detail: NAME }];
    }
    if (!consent.server) return [{ action: 'keep', detail: `another ${NAME}; "install --replace-server" replaces it` }];
    record.replacedServer = document.textAt(ENTRY);
    document.replace(ENTRY, entry);
    return [{ action: 'update', detail: `${NAME}, in place of the one that is there` }];
  });
