import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { withWholeTable } from '../../system/documents/edit-settings.ts';
import { parseSettings } from '../../system/documents/settings-document.ts';
import { readExactly } from '../../system/documents/user-file.ts';
import { UserError } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';
import { codexPath } from '../../system/home.ts';
import { validate } from '../../system/validate.ts';
import type { CodexServerResource, Planner } from '../resource.ts';
import { planCodexConfig, type TomlEdit } from './codex-config.ts';
import { entrySchema, isTandemServer, type ServerEntry } from './server.ts';

const TABLE = ['mcp_servers', 'claude'];
const NAME = 'MCP server "claude"';
const REPAIR = 'Nothing was changed; repair it first.';

/** Codex takes a variable's name, or a table with the name and its source. */
const variableSchema = z.union([z.string(), z.looseObject({ name: z.string() })]);
const codexEntrySchema = z.extend(entrySchema, { env_vars: z.optional(z.array(variableSchema)) });
type CodexEntry = z.infer<typeof codexEntrySchema>;

const configSchema = z.looseObject({
  mcp_servers: z.optional(z.looseObject({ claude: z.optional(codexEntrySchema) })),
});

const entryIn = (file: string, text: string): CodexEntry | undefined =>
  validate(configSchema, parseSettings({ file, syntax: 'toml', text }), file, REPAIR).mcp_servers?.claude;

export function serverInCodex(): ServerEntry | undefined {
  const path = codexPath('config.toml');
  return entryIn(path, readExactly(path) ?? '');
}

/** The user may have changed the timeout, the approvals or the variables, and those changes stay. */
function updated(found: CodexEntry | undefined, wanted: CodexServerResource): CodexEntry {
  const listed = found?.env_vars ?? [];
  const names = listed.map((variable) => (typeof variable === 'string' ? variable : variable.name));
  const env_vars = [...listed, ...wanted.env_vars.filter((name) => !names.includes(name))];
  return { ...wanted, ...found, command: wanted.command, args: wanted.args, env_vars };
}

function edit(path: string, wanted: CodexServerResource | undefined): TomlEdit {
  const before = readExactly(path) ?? '';
  const found = entryIn(path, before);
  if (found && !isTandemServer(found)) {
    return wanted ? { change: { action: 'keep', detail: `another ${NAME}; rename it to make room` } } : {};
  }
  const entry = wanted && updated(found, wanted);
  if (['command', 'args', 'env_vars'].every((key) => isDeepStrictEqual(found?.[key], entry?.[key]))) return {};
  const text = withWholeTable({ file: path, syntax: 'toml', text: before }, TABLE, entry);
  if (text === undefined) {
    throw new UserError(
      `${path} defines mcp_servers inline, which Tandem does not edit.`,
      'Nothing was changed; write each server as a table, [mcp_servers.NAME].',
    );
  }
  return { text, change: { action: found ? (wanted ? 'update' : 'remove') : 'add', detail: NAME } };
}

export const planCodexServer: Planner = ({ codexServers: wanted = new Map() }, record) => {
  const paths = new Set([...wanted.keys(), ...Object.keys(record.codexConfigs), codexPath('config.toml')]);
  // A file that neither has nor needs Tandem's server is not parsed, so an error in it cannot stop an install.
  const matters = (path: string): boolean => wanted.has(path) || (readText(path)?.includes('--agent=claude') ?? false);
  return [...paths].filter(matters).flatMap((path) => planCodexConfig(path, () => edit(path, wanted.get(path))));
};
