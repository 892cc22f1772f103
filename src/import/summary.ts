import type { RecordedRequest } from '../log/request.ts';
import type { Row } from '../log/row.ts';
import type { Thread } from '../threads/thread.ts';
import { notRead, type SourceFiles } from './files.ts';
import type { Progress } from './progress.ts';

export interface ImportSummary {
  /** New to the record and the catalog. A delegation is also a turn, if Codex has a record of it. */
  added: { turns: number; requests: number; delegations: number; threads: number };
  /** Rows for turns and calls that an earlier import knew less about. */
  updated: number;
  /** The files on disk, and all that has been read from the history, new or not. */
  found: { rollouts: number; transcripts: number; turns: number; delegations: number; tokens: number };
  /** Delegations whose turn is not in Codex's history. */
  unjoined: number;
  /** Turns left out because logging was off. */
  whileOff: number;
  skippedLines: number;
  /** One sentence for each file that could not be read. */
  problems: string[];
}

/** History that was read and could not be stored. The tables take it in all the same. */
export interface Unstored {
  rows: Row[];
  requests: RecordedRequest[];
  threads: Thread[];
}

/** The summary of an import that adds nothing. */
export function summaryOf({ files, problems }: SourceFiles, progress: Progress): ImportSummary {
  const { unjoined, ...totals } = progress.totals;
  const rollouts = files.filter(({ agent }) => agent === 'codex').length;
  const sum = (figure: 'whileOff' | 'skippedLines'): number =>
    files.reduce((all, { key }) => all + (progress.files[key]?.[figure] ?? 0), 0);
  const unusable = files.flatMap(({ key, path }) => {
    const reason = progress.files[key]?.problem;
    return reason ? notRead(path, reason) : [];
  });
  return {
    added: { turns: 0, requests: 0, delegations: 0, threads: 0 },
    updated: 0,
    found: { rollouts, transcripts: files.length - rollouts, ...totals },
    unjoined,
    whileOff: sum('whileOff'),
    skippedLines: sum('skippedLines'),
    problems: [...problems, ...unusable],
  };
}
