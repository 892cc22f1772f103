import { type Node, parseTree } from 'jsonc-parser';

export type JsonPath = (string | number)[];

const end = ({ offset, length }: Node): number => offset + length;

/** As in `JSON.parse`, the last of two equal keys counts. */
function childOf(node: Node | undefined, key: string | number): Node | undefined {
  if (typeof key === 'number') return node?.type === 'array' ? node.children?.[key] : undefined;
  if (node?.type !== 'object') return undefined;
  return node.children?.findLast(({ children }) => children?.[0]?.value === key)?.children?.[1];
}

/**
 * Edits valid JSON as text, so that everything else keeps its bytes and `remove` exactly undoes `add`.
 * jsonc-parser's own `modify` cannot promise that: it reformats the lines around an edit.
 */
export class JsonDocument {
  private readonly newline: string;
  /** Empty for a document that stands on one line. */
  private readonly indent: string;

  /** `emptyPaths` collects the containers that were empty before an `add`, which `remove` then leaves in place. */
  constructor(
    public text: string,
    private readonly emptyPaths: string[] = [],
  ) {
    this.newline = text.includes('\r\n') ? '\r\n' : '\n';
    this.indent = text.match(/\n([ \t]+)"/)?.[1] ?? (text.includes('"') ? '' : '  ');
  }

  textAt(path: JsonPath): string | undefined {
    const node = this.find(path);
    return node && this.text.slice(node.offset, end(node));
  }

  valueAt(path: JsonPath): unknown {
    const text = this.textAt(path);
    return text === undefined ? undefined : JSON.parse(text);
  }

  /** Adds a key to an object, or an item to the end of an array when the path ends in a number. Makes the parents. */
  add(path: JsonPath, value: unknown): void {
    const [parentPath, key = ''] = [path.slice(0, -1), path.at(-1)];
    const parent = this.find(parentPath);
    if (!parent) {
      this.add(parentPath, typeof key === 'number' ? [value] : { [key]: value });
      return;
    }
    const last = parent.children?.at(-1);
    const lead = this.lineBreakAt(parent) + this.indent;
    const label = typeof key === 'number' ? '' : `${JSON.stringify(key)}:${this.indent && ' '}`;
    const member = lead + label + this.format(value, lead);
    if (last) {
      this.splice(end(last), end(last), `,${member}`);
    } else {
      this.emptyPaths.push(JSON.stringify(parentPath));
      this.splice(parent.offset + 1, parent.offset + 1, member + this.lineBreakAt(parent));
    }
  }

  /** Also removes each parent that this leaves empty, unless it was empty to begin with. */
  remove(path: JsonPath): void {
    const node = this.find(path);
    const parentPath = path.slice(0, -1);
    const parent = this.find(parentPath);
    if (!node || !parent?.children) return;
    const index = parent.children.findIndex((member) => end(member) === end(node));
    const [previous, member = node, next] = [-1, 0, 1].map((step) => parent.children?.[index + step]);
    if (previous) this.splice(end(previous), end(member), '');
    else if (next) this.splice(member.offset, next.offset, '');
    else if (parentPath.length > 0 && !this.emptyPaths.includes(JSON.stringify(parentPath))) this.remove(parentPath);
    else {
      const closing = this.lineBreakAt(parent);
      this.splice(
        parent.offset + 1,
        end(member) + (this.text.startsWith(closing, end(member)) ? closing.length : 0),
        '',
      );
    }
  }

  replace(path: JsonPath, value: unknown): void {
    const node = this.find(path);
    if (node) this.replaceText(path, this.format(value, this.lineBreakAt(node)));
  }

  replaceText(path: JsonPath, text: string): void {
    const node = this.find(path);
    if (node) this.splice(node.offset, end(node), text);
  }

  private find(path: JsonPath): Node | undefined {
    return path.reduce(childOf, parseTree(this.text.replace(/^\ufeff/, ' ')));
  }

  /** A line break, and the indentation of the line on which the node starts. */
  private lineBreakAt({ offset }: Node): string {
    const line = this.text.slice(this.text.lastIndexOf('\n', offset) + 1, offset);
    return this.indent && this.newline + line.match(/^[ \t]*/)?.[0];
  }

  private format(value: unknown, lineBreak: string): string {
    return JSON.stringify(value, null, this.indent).replaceAll('\n', lineBreak);
  }

  private splice(from: number, to: number, text: string): void {
    this.text = this.text.slice(0, from) + text + this.text.slice(to);
  }
}
