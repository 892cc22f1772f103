const SHELL = /^(?:\S*\/)?(?:ba|z)?sh -l?c (?:'([^']*)'|"([^"]*)"|(\S+))$/;
const READER = /^(?:(?:cat|grep|head|ls|nl|pwd|rg|tail|wc)(?: |$)|sed -n ['"]?[\d,]+p['"]?(?: [^-\s]\S*)*$)/;

/** True only for a command that plainly cannot write: a few readers, with no redirection or substitution. */
export function onlyReads(command: string): boolean {
  const script = command.match(SHELL)?.slice(1).join('') ?? command;
  if (/[<>$`(\\\n]|--pre|--hostname-bin/.test(script)) return false;
  return script.split(/&&?|\|\|?|;/).every((part) => READER.test(part.trim()));
}
