import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { parseHTML } from 'linkedom';
import { renderToString } from 'preact-render-to-string';
import type { Report } from '../../improve/report.ts';
import { packagePath } from '../../system/package.ts';
import { oneLine } from '../../system/text.ts';
import { App } from './app.tsx';
import { type PageData, pageData } from './data.ts';
import { STYLE } from './style.ts';

/** A desk and a phone. The style sheet shows the drawings for one of them. */
const SCREENS = [1120, 380];

/** The page runs its own script and loads nothing, and the browser holds it to that. */
const policyFor = (script: string): string =>
  `default-src 'none'; script-src 'sha256-${hash('sha256', script, 'base64')}'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'`;

/** `notice` stands above everything, to say what kind of data this is. */
export function asHtml(report: Report, notice?: string): string {
  const json = JSON.stringify(pageData(report, notice), (_, value) =>
    typeof value === 'string' ? oneLine(value) : value,
  );
  const data: PageData = JSON.parse(json);
  const script = readFileSync(packagePath('dist', 'browser.js'), 'utf8');
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="Content-Security-Policy" content={policyFor(script)} />
        <link rel="icon" href="data:," />
        <title>Tandem: {data.title}</title>
        <style dangerouslySetInnerHTML={{ __html: STYLE }} />
      </head>
      <body>
        <main>
          <App
            data={data}
            view={new URLSearchParams()}
            document={parseHTML('<html></html>').document}
            screens={SCREENS}
          />
        </main>
        {/* Without a "<", no name can end the element. */}
        <script
          type="application/json"
          id="data"
          dangerouslySetInnerHTML={{ __html: json.replaceAll('<', '\\u003c') }}
        />
        <script dangerouslySetInnerHTML={{ __html: script }} />
      </body>
    </html>
  );
  return `<!doctype html>\n${renderToString(page)}`;
}
