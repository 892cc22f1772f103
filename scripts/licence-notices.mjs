// The bundles hold other people's code, whose licences ask that their notices go with every copy.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const NOTICE_FILE = /^(licen[sc]e|copying|notice)\b/i;

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const files = readdirSync(folder).filter((file) => NOTICE_FILE.test(file));
  if (files.length === 0) throw new Error(`${name} is bundled, but ${folder} has no licence file to ship with it.`);
  const texts = files.sort().map((file) => readFileSync(join(folder, file), 'utf8').trim());
  return [`${'='.repeat(80)}\n${name} ${version}${license ? ` (${license})` : ''}`, ...texts].join('\n\n');
}

/** One text with the notices of every package that has code in the outputs of these esbuild metafiles. */
export function licenceNotices(root, metafiles) {
  const folders = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0))
    .flatMap((file) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
  const notices = new Set([...new Set(folders)].map((folder) => noticeOf(join(root, folder))));
  return `${["Tandem's bundles contain code from these packages.", ...[...notices].sort()].join('\n\n')}\n`;
}
