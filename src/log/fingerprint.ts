import { createHmac } from 'node:crypto';
import { readText } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { randomId } from '../system/store.ts';
import { createFile, makePrivateFolder, tryWriting } from '../system/write.ts';

/** Offered to a home that has no key. Where it cannot be stored, it still serves this process. */
let newKey: string | undefined;

function readKey(): string {
  const path = tandemPath('fingerprint.key');
  const key = readText(path);
  if (key !== undefined) return key;
  const offered = newKey ?? randomId(32);
  // Of several processes that start together, one makes the file, and all then read its key.
  const failure = tryWriting(() => {
    makePrivateFolder(tandemPath());
    createFile(path, offered);
  });
  newKey = failure && offered;
  return readText(path) ?? offered;
}

/** Tells equal texts from different ones. Without this home's key, a guess at the text cannot be tested. */
export function keyedHash(text: string): string {
  return createHmac('sha256', readKey()).update(text).digest('hex').slice(0, 16);
}

export function promptFingerprint(prompt: string): string {
  return keyedHash(prompt.trim().replace(/\s+/g, ' ').toLowerCase());
}
