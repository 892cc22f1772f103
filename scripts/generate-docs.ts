// `npm run docs` writes the reference pages.
import { writeFileSync } from 'node:fs';
import { REFERENCES, renderPage } from './reference/pages.ts';

for (const name of Object.keys(REFERENCES)) {
  const { path, fresh } = await renderPage(name);
  writeFileSync(path, fresh);
}
