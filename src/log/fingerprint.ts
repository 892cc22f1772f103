import { createHmac, randomBytes } from 'node:crypto';
import { linkSync, rmSync } from 'node:fs';
import { hasCode } from '../system/errors.ts';
import { readText, writeText } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';

function readKey(): string {
  const path = tandemPath('fingerprint.key');
  const key = readText(path);
  if (key !== undefined) return key;
  // A link fails where a rename would overwrite, so processes that start together agree on one key.
  const draft = `${path}.${process.pid}`;
  writeText(draft, randomBytes(32).toString('hex'));
  try {
    linkSync(draft, path);
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  } finally {
    rmSync(draft);
  }
  return readKey();
}

/** Tells equal texts from different ones. Without this home's key, a guess at the text cannot be tested. */
export function keyedHash(text: string): string {
  return createHmac('sha256', readKey()).update(text).digest('hex').slice(0, 16);
}

export function promptFingerprint(prompt: string): string {
  return keyedHash(prompt.trim().replace(/\s+/g, ' ').toLowerCase());
}
