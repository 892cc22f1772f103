// In code mode the model calls tools from JavaScript, and a rollout has no record of most of those calls. Patches and
// commands are strings in that script, so it is tokenised and never searched.

export interface ScriptCall {
  name: string;
  /** The source from this call up to the next. */
  rest: string;
}

const COMMENT = String.raw`//.*|/\*[^]*?(?:\*/|$)`;
/** A string goes on past a line's end. The script is then broken, but what follows is still the string's text. */
const quoted = (quote: string): string => String.raw`${quote}[^${quote}\\]*(?:\\[^][^${quote}\\]*)*${quote}?`;
/** After a value, a slash divides. */
const BEFORE_REGEX = String.raw`(?:^|[^\w$)\]"'\x60\s]|\b(?:return|typeof|case|of|in|else|await|void))\s*`;
const REGEX = String.raw`/(?<=${BEFORE_REGEX}/)(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\]?)*/?`;
const CALL = String.raw`tools(?<!(?:[\w$]|[^.]\.)tools)\s*(?:\??\.\s*(\w+)|\[["'](\w+)["']\])\s*\(`;
const TOKEN = new RegExp([COMMENT, quoted('"'), quoted("'"), REGEX, CALL, '[`{}]'].join('|'), 'g');
/** A template's text, up to its end or its next placeholder. */
const TEMPLATE_TEXT = /[^`\\$]*(?:(?:\\.|\$(?!\{))[^`\\$]*)*(?:`|(\$\{))?/sy;

/** No model writes this much, and a far longer string would overflow the pattern's stack. */
const MAX_SCRIPT_CHARS = 2 ** 20;

/** The calls of `tools.NAME(…)` outside strings, templates, comments and regular expressions. */
export function callsIn(source: string): ScriptCall[] {
  const script = source.slice(0, MAX_SCRIPT_CHARS);
  const calls: { name: string; at: number }[] = [];
  const open: ('block' | 'placeholder')[] = [];
  TOKEN.lastIndex = 0;
  // Most scripts are one call with a long argument, which need not be read.
  while (script.includes('tools', TOKEN.lastIndex)) {
    const match = TOKEN.exec(script);
    if (!match) break;
    const [token, property, key] = match;
    const name = property ?? key;
    if (name) calls.push({ name, at: match.index });
    if (token === '{') open.push('block');
    if (token === '`' || (token === '}' && open.pop() === 'placeholder')) {
      TEMPLATE_TEXT.lastIndex = TOKEN.lastIndex;
      if (TEMPLATE_TEXT.exec(script)?.[1]) open.push('placeholder');
      TOKEN.lastIndex = TEMPLATE_TEXT.lastIndex;
    }
  }
  return calls.map(({ name, at }, index) => ({ name, rest: script.slice(at, calls[index + 1]?.at) }));
}
