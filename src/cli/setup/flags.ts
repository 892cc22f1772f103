import { InvalidArgumentError, Option } from 'commander';
import { type Answers, toValue, UNSET } from '../../install/answers.ts';
import { QUESTIONS, type Question } from '../../install/questions.ts';
import { commaList, modelName } from '../options.ts';

const SWITCH_WORDS: Record<string, string> = { true: 'on', false: 'off' };

function parserFor({ kind, values, unset }: Question): (text: string) => string | string[] {
  if (kind === 'model') return modelName;
  const allowed = unset ? [...values, UNSET] : values;
  const checked = (word: string): string => {
    if (allowed.includes(word)) return word;
    throw new InvalidArgumentError(`Choose from ${allowed.join(', ')}.`);
  };
  if (kind === 'many') return (text) => [...new Set(commaList(text).map(checked))];
  return (text) => checked((kind === 'switch' && SWITCH_WORDS[text]) || text);
}

function optionFor(question: Question): Option {
  const { flag, title, kind, values, unset } = question;
  const description = unset ? `${title}; "${UNSET}" unsets it` : title;
  const placeholder = { one: '<value>', many: '<list>', model: '<model>', switch: '[on|off]' }[kind];
  const option = new Option(`--${flag} ${placeholder}`, description);
  if (kind !== 'model') option.choices(values);
  if (kind === 'switch') option.preset('on');
  return option.argParser(parserFor(question));
}

export const questionOptions = (): Option[] => QUESTIONS.map(optionFor);

export function describeValues(): string {
  const lines = QUESTIONS.flatMap(({ flag, hints }) =>
    hints ? [`  --${flag}`, ...Object.entries(hints).map(([value, meaning]) => `    ${value}: ${meaning}`)] : [],
  );
  return ['', 'What the values mean:', ...lines].join('\n');
}

export function answersIn(options: Record<string, unknown>): Answers {
  return Object.fromEntries(
    QUESTIONS.flatMap((question) => {
      const given = options[optionFor(question).attributeName()] as string | string[] | undefined;
      return given === undefined ? [] : [[question.key, toValue(question, given)]];
    }),
  );
}
