// Reads git's patch format.

export interface FileDiff {
  path: string;
  added: string[];
  removed: string[];
  /** The lines that each hunk covers in the new file. A hunk that only removes lines covers the gap's two sides. */
  spans: [first: number, last: number][];
}

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** Git quotes an unusual name as C does, with its bytes in octal. */
function pathIn(header: string): string | undefined {
  const name = header.slice('+++ '.length).replace(/\t$/, '');
  if (!name.startsWith('"')) return name === '/dev/null' ? undefined : name.slice('b/'.length);
  const bytes = Buffer.from(name.slice('"b/'.length, -1))
    .toString('latin1')
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
  return Buffer.from(bytes, 'latin1').toString();
}

/** The patch must have the usual prefixes, `a/` and `b/`. One that was cut short gives what it has. */
export function parseDiff(patch: string): FileDiff[] {
  const files: FileDiff[] = [];
  let oldPath: string | undefined;
  // Counting a hunk's lines tells a removed "-- note" from the header of the next file.
  let [oldLeft, newLeft] = [0, 0];
  for (const line of patch.split('\n')) {
    const file = files.at(-1);
    if (file && oldLeft + newLeft > 0) {
      if (line.startsWith('\\')) continue;
      if (line.startsWith('+')) file.added.push(line.slice(1));
      else oldLeft--;
      if (line.startsWith('-')) file.removed.push(line.slice(1));
      else newLeft--;
    } else if (line.startsWith('--- ')) oldPath = pathIn(line);
    else if (line.startsWith('+++ '))
      files.push({ path: pathIn(line) ?? oldPath ?? '', added: [], removed: [], spans: [] });
    else {
      const [isHunk, oldCount = '1', start, newCount = '1'] =
        line.match(/^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/) ?? [];
      if (!isHunk) continue;
      [oldLeft, newLeft] = [Number(oldCount), Number(newCount)];
      file?.spans.push([Number(start), Number(start) + (newLeft === 0 ? 1 : newLeft - 1)]);
    }
  }
  return files;
}
