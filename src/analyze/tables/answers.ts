// In a large log the queries take most of the time, so each answer is kept for as long as the rows behind it are the same.
import { createHash } from 'node:crypto';
import * as z from 'zod/mini';
import { readText, writeText } from '../../system/files.ts';
import { tandemPath } from '../../system/paths.ts';
import { parseJsonAs } from '../../system/validate.ts';
import type { Database, Parameters } from './database.ts';

/** Enough for about ten different windows. */
const KEPT_ANSWERS = 200;

const answersSchema = z.array(z.tuple([z.string(), z.string()]));

/** For each view, a value that changes whenever its rows do. */
export type Contents = Record<string, unknown>;

export interface Answers {
  /** For queries that only read, whose results are plain JSON. */
  sql: Database['sql'];
  save: () => void;
}

/** `context` gives whatever else decides the rows of every view. */
export function keptAnswers(run: Database['sql'], contents: Contents, context: () => unknown): Answers {
  const file = tandemPath('cache', 'answers.json');
  const answers = new Map(parseJsonAs(answersSchema, readText(file) ?? ''));
  let hasNew = false;
  return {
    async sql<Result>(query: string, parameters?: Parameters) {
      // A query can read only the views that it names. One on threads alone is quick, and may hold their titles.
      const inputs = Object.entries(contents).filter(([view]) => query.includes(view));
      if (inputs.every(([view]) => view === 'threads')) return run<Result>(query, parameters);
      const key = createHash('sha256')
        .update(JSON.stringify([query, parameters, inputs, context()]))
        .digest('base64');
      hasNew ||= !answers.has(key);
      const answer = answers.get(key) ?? JSON.stringify(await run(query, parameters));
      answers.delete(key);
      answers.set(key, answer);
      return JSON.parse(answer) as Result[];
    },
    save() {
      if (hasNew) writeText(file, JSON.stringify([...answers].slice(-KEPT_ANSWERS)));
    },
  };
}
