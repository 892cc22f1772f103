// Reads what is new in the agents' files, and notes how far it got.

import type { FileReader, FileReading } from '../agents/history.ts';
import type { Period } from '../config/store.ts';
import { type Row, spanOfRow } from '../log/row.ts';
import { describeError } from '../system/errors.ts';
import { bytesIn } from '../system/files.ts';
import { HOUR_MS, overlaps, type Span } from '../system/time.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { keyOf, notRead, type SourceFile } from './files.ts';
import { setAccounts } from './folders.ts';
import { launchSpanOf } from './hidden-calls.ts';
import { LAUNCH_MS, SLACK_MS } from './join.ts';
import { canResume, type FileProgress, type Progress, toSaved } from './progress.ts';
import { billedIn } from './statements.ts';

export interface Reading extends FileReading {
  /** The file was read from its start. */
  isWhole: boolean;
}

export type OnRead = (done: number, total: number) => void;

/** How long a call with no result may have waited for permission before its turn began. */
const UNANSWERED_MS = HOUR_MS;

/** Only so many of the latest files keep a position. An older one seldom grows, and is then read from its start. */
const KEPT_POSITIONS = 50;

function withoutPeriods(reading: FileReading, periods: Period[]): { kept: FileReading; whileOff?: number } {
  if (periods.length === 0) return { kept: reading };
  const spans = periods.map(({ from, to }) => ({ from: Date.parse(from), to: to ? Date.parse(to) - 1 : Infinity }));
  const isOn = (span: Span): boolean => !spans.some((off) => overlaps(off, span));
  const isRowOn = ({ row }: { row: Row }): boolean => isOn(spanOfRow(row));
  const { turns, calls, shellRuns, statements = [] } = reading;
  if ([...turns, ...calls].every(isRowOn) && [...shellRuns, ...statements].every(isOn)) return { kept: reading };
  const leftOut = turns.filter(
    (turn) => !isRowOn(turn) && !turn.parent && (turn.requests.length > 0 || !turn.needsTokens),
  );
  return {
    kept: {
      ...reading,
      turns: turns.filter(isRowOn),
      calls: calls.filter(isRowOn),
      shellRuns: shellRuns.filter(isOn),
      statements: statements.filter(isOn),
    },
    whileOff: leftOut.length,
  };
}

/** The times in which a turn of one of the file's calls could have begun. */
export function spansOfCalls({ calls, shellRuns }: FileReading): Span[] {
  const waits = calls.map(({ row, isUnproven }) => {
    const { from, to } = spanOfRow(row);
    return { from, to: to + (isUnproven ? UNANSWERED_MS : LAUNCH_MS) };
  });
  return [...waits, ...shellRuns.map(launchSpanOf)].map(({ from, to }) => ({
    from: from - SLACK_MS,
    to: to + SLACK_MS,
  }));
}

/** What `revisit.ts` needs in order to decide whether to read this file again. */
function linksOf(reading: FileReading, earlier?: FileProgress): Pick<FileProgress, 'threads' | 'until' | 'calls'> {
  const { turns, forkedFrom } = reading;
  const threadIds = new Set(turns.flatMap(({ row, parent }) => [row.threadId, ...(parent?.threadIds ?? [])]));
  if (forkedFrom) threadIds.add(forkedFrom);
  return {
    threads: [...new Set([...(earlier?.threads ?? []), ...[...threadIds].map(keyOf)])],
    until: turns.reduce((until, { row }) => Math.max(until, Date.parse(row.ts)), earlier?.until ?? 0),
    calls: spansOfCalls(reading).reduce<Span | undefined>(
      (all, { from, to }) => ({ from: Math.min(from, all?.from ?? from), to: Math.max(to, all?.to ?? to) }),
      earlier?.calls,
    ),
  };
}

export class Sources {
  /** What this import has read, by file. */
  readonly readings = new Map<SourceFile, Reading>();
  /** One sentence for each file that the system would not let us read. Such a file is tried again next time. */
  readonly problems: string[] = [];
  private readonly latest: Set<SourceFile>;

  /** `progress` is brought up to date, and forgets the files that are gone. */
  constructor(
    private readonly files: SourceFile[],
    private readonly readers: Record<AgentName, FileReader>,
    readonly progress: Progress,
  ) {
    this.latest = new Set(files.toSorted((a, b) => b.modifiedAt - a.modifiedAt).slice(0, KEPT_POSITIONS));
    const before = progress.files;
    progress.files = {};
    for (const file of files) {
      const known = before[file.key];
      if (known) progress.files[file.key] = known;
      if (known?.position && !this.latest.has(file)) known.position = undefined;
    }
  }

  private readFile(file: SourceFile, mayResume: boolean): void {
    const known = this.progress.files[file.key];
    const from = mayResume && known?.position && canResume(file, known.position) ? known.position : undefined;
    const earlier = from && known;
    const reading = this.readers[file.agent](file.path, file.bytes, from);
    setAccounts(reading, file.agent, file.folder);
    const { kept, whileOff } = withoutPeriods(reading, this.progress.periods);
    // Reader state describes the last turn, so none is saved for a file with turns from while logging was off.
    const isResumable = whileOff === undefined && (from || kept.turns.length > 0) && !file.path.endsWith('.zst');
    this.progress.files[file.key] = {
      stamp: file.stamp,
      position: isResumable && this.latest.has(file) ? toSaved(file, kept.position) : undefined,
      skippedLines: kept.skippedLines + (earlier?.skippedLines ?? 0) || undefined,
      whileOff,
      billed: billedIn(kept) ?? earlier?.billed,
      problem: kept.problem,
      ...linksOf(kept, earlier),
    };
    this.readings.set(file, { ...kept, isWhole: !from });
  }

  /** The oldest file comes first, so that what a fork copied without a mark is credited to the original. */
  get oldestFirst(): Reading[] {
    return this.files
      .filter((file) => this.readings.has(file))
      .sort((a, b) => a.createdAt - b.createdAt)
      .flatMap((file) => this.readings.get(file) ?? []);
  }

  read(files: SourceFile[], mayResume: boolean, onRead?: OnRead): void {
    const total = bytesIn(files);
    let done = 0;
    for (const file of files) {
      try {
        this.readFile(file, mayResume);
      } catch (error) {
        delete this.progress.files[file.key];
        this.problems.push(notRead(file.path, describeError(error)));
      }
      done += file.bytes;
      onRead?.(done, total);
    }
  }

  /** Reads some files from their start, unless this import has done so already. */
  readAgain(isWanted: (known: FileProgress, file: SourceFile) => boolean): void {
    const wanted = this.files.filter((file) => {
      const known = this.progress.files[file.key];
      return known && !this.readings.get(file)?.isWhole && isWanted(known, file);
    });
    this.read(wanted, false);
  }
}
