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

/** For many texts, since it reads the key only once. */
export function keyedHasher(): (text: string) => string {
  const key = readKey();
  return (text) => createHmac('sha256', key).update(text).digest('hex').slice(0, 16);
}

/** Tells equal texts from different ones. Without this home's key, a guess at the text cannot be tested. */
export const keyedHash = (text: string): string => keyedHasher()(text);

export function promptFingerprint(prompt: string): string {
  return keyedHash(prompt.trim().replace(/\s+/g, ' ').toLowerCase());
}
