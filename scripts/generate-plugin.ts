// `npm run plugin` writes plugin/ and its marketplace from the assets that `tandem install` uses.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { pluginFiles } from '../src/install/desired/plugin.ts';
import { packagePath } from '../src/system/package.ts';

rmSync(packagePath('plugin'), { recursive: true, force: true });
for (const [path, content] of Object.entries(pluginFiles())) {
  mkdirSync(dirname(packagePath(path)), { recursive: true });
  writeFileSync(packagePath(path), content);
}
