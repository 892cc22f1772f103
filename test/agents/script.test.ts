import fc from 'fast-check';
import { expect, test } from 'vitest';
import { callsInScript } from '../../src/agents/codex/rollout/tools.ts';

const namesIn = (script) => callsInScript(script).map(({ name }) => name);

test.each([
  ['await tools.a({}); tools . b (1); tools?.c(); tools["d"](); [...tools.e()]', ['a', 'b', 'c', 'd', 'e']],
  ['self.tools.no(); mytools.no(); const f = tools.no', []],
  ['// it\'s tools.no(\ntools.a() /* "tools.no( */ + tools.b()', ['a', 'b']],
  ['const n = a / 2; tools.a(); (n) / 2; tools.b() / 1', ['a', 'b']],
  ['x.split(/["/]tools.no(.)/); return /\'/.test(tools.a())', ['a']],
  [`\`tools.no( \${tools.a({ b: \`\${{}} tools.no(\` })} \\\${tools.no()} \\\` $ tools.no(\`; tools.b()`, ['a', 'b']],
  ['tools.a("a string with a raw\nline end, tools.no(")', ['a']],
])('%s calls %j', (script, names) => {
  expect(namesIn(script)).toEqual(names);
});

test('the calls found are those that running the script makes', () => {
  const units = ['tools.no(', '"', "'", '`', '\\', '/', '*', '$', '{', '}', '[', ']', '\n', ' '];
  const text = fc.string({ unit: fc.constantFrom(...units) });
  const escaped = (value, special) => value.replace(special, '\\$&').replaceAll('\n', '\\n');
  const literals = [
    (value) => JSON.stringify(value),
    (value) => `'${escaped(value, /['\\]/g)}'`,
    (value) => `\`${value.replace(/[`\\$]/g, '\\$&')}\``,
    (value) => `\`\${tools.inner(${JSON.stringify(value)})}\``,
    (value) => `/a${escaped(value, /[/\\*$[\]{}]/g).replaceAll('(', '()')}/`,
    (value) => `6 / 2 /* ${value.replaceAll('*/', '')} */`.replace(/\*\/(?!$)/g, ''),
    (value) => `1 // ${value.replaceAll('\n', '')}\n`,
  ];
  const statement = fc
    .tuple(fc.constantFrom(...literals), text)
    .map(([write, value]) => `tools.outer(${write(value)});`);
  const property = fc.property(fc.array(statement), (statements) => {
    const script = statements.join('\n');
    const called = [];
    new Function('tools', script)(new Proxy({}, { get: (_, name) => () => called.push(name) }));
    expect(namesIn(script).sort()).toEqual(called.sort());
  });
  fc.assert(property, { numRuns: 300 });
});
