// The columns of an export, for its writer and its reader. They follow the lists of the tables themselves.
import { COUNT_COLUMNS } from '../cost/kinds.ts';
import { COLUMN_NAMES, COLUMNS, type ColumnType } from './columns.ts';
import { REQUEST_COLUMNS } from './request-rows.ts';

export const EXPORT_TABLES = ['turns', 'requests'] as const;
export type ExportTable = (typeof EXPORT_TABLES)[number];

/** Column names with their SQL types. */
type Columns = Record<string, string>;

/** What a request's turn knows is exported with it, so that such a file can be analysed alone. */
export const TURN_FACTS = ['origin', 'skill', 'project', 'cwd'];

const TURN_TYPES: Record<ColumnType, string> = {
  text: 'VARCHAR',
  count: 'BIGINT',
  amount: 'DOUBLE',
  flag: 'BOOLEAN',
  time: 'TIMESTAMP',
  quota: 'STRUCT[]',
};

/** An account is of no use on another machine. */
const TURN_COLUMNS: Columns = Object.fromEntries(
  COLUMN_NAMES.filter((name) => name !== 'account').map((name) => [name, TURN_TYPES[COLUMNS[name][0]]]),
);

/** The parts of a start name the user's instruction files. */
const { startParts: _, ...SHARED_COLUMNS } = REQUEST_COLUMNS;

interface Layout {
  columns: Columns;
  /** Columns that are written, and never read back. */
  unread: string[];
  /** Columns that have a value in every row of every release's export. */
  filled: string[];
  /** Columns that can be empty, but without which a total would be wrong. Any other column may be missing. */
  kept: string[];
}

export const LAYOUTS: Record<ExportTable, Layout> = {
  turns: {
    columns: { ...TURN_COLUMNS, rowId: 'VARCHAR', person: 'VARCHAR' },
    // Several accounts' quota readings make no sense together.
    unread: ['quota'],
    filled: ['ts', 'agent', 'origin', 'outcome'],
    kept: ['model', 'inputTokens', 'cachedInputTokens', 'outputTokens'],
  },
  requests: {
    columns: {
      ...SHARED_COLUMNS,
      ...Object.fromEntries(TURN_FACTS.map((name) => [name, 'VARCHAR'])),
      weight: 'DOUBLE',
      costUsd: 'DOUBLE',
      priceSource: 'VARCHAR',
      person: 'VARCHAR',
      agentSettings: 'VARCHAR',
    },
    // The reader's own prices apply.
    unread: ['weight', 'costUsd', 'priceSource'],
    filled: [
      'requestId',
      'ts',
      'agent',
      'turnId',
      'role',
      'tools',
      ...COUNT_COLUMNS.filter((name) => name !== 'webSearches'),
    ],
    kept: ['model', 'serviceTier', 'contextId', 'seq'],
  },
};
