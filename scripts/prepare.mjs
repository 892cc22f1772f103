// Installs whatever is missing, then builds. It runs before any dependency exists, so it imports none up front.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const readManifest = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

function hasPinnedPackages(folder) {
  const { dependencies, devDependencies } = readManifest(folder);
  return Object.entries({ ...dependencies, ...devDependencies }).every(([name, pin]) => {
    const installed = join(folder, 'node_modules', name);
    return existsSync(join(installed, 'package.json')) && pin.endsWith(readManifest(installed).version);
  });
}

function install(folder) {
  if (hasPinnedPackages(folder)) return;
  // `npm install --global <git url>` hands its flags down to this script and installs no build tools.
  execSync('npm install --no-save --ignore-scripts --include=dev --no-audit --no-fund --global=false --prefix=.', {
    cwd: folder,
    stdio: ['ignore', process.stderr, process.stderr],
  });
}

install(root);
for (const tool of ['hosts', 'mutation']) if (process.argv.includes(`--${tool}`)) install(join(root, 'test', tool));
await import('./build.mjs');
