// `npm run docs` writes the table in docs/settings.md.
import { readFileSync, writeFileSync } from 'node:fs';
import { packagePath } from '../src/system/package.ts';
import { withSettingsTable } from './settings-page.ts';

const page = packagePath('docs', 'settings.md');
writeFileSync(page, withSettingsTable(readFileSync(page, 'utf8')));
