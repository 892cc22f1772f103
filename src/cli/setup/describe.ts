import { homedir } from 'node:os';
import { relative, sep } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { currentAnswer, UNSET } from '../../install/answers.ts';
import type { CheckResult } from '../../install/doctor/check.ts';
import { QUESTIONS } from '../../install/questions.ts';
import type { SetupStep } from '../../install/resource.ts';
import { isInside } from '../../system/files.ts';
import { VERSION } from '../../system/package.ts';
import { count } from '../../system/text.ts';

export const shortPath = (path: string): string =>
  isInside(path, homedir()) ? `~${sep}${relative(homedir(), path)}` : path;

export const HOSTS = { claude: 'Claude Code', codex: 'Codex', both: 'Claude Code and Codex' };

function columns(rows: [string, string][]): string {
  const width = Math.max(...rows.map(([label]) => label.length));
  return rows.map(([label, text]) => `${label.padEnd(width)}  ${text}`).join('\n');
}

export function describeVersion(installed: string | undefined): string {
  return installed && installed !== VERSION ? `Tandem ${installed} → ${VERSION}` : `Tandem ${VERSION}`;
}

/** The settings that are in effect, each with what its value means. Those left to an agent's default are not listed. */
export function describeSettings(settings: Settings): string {
  return columns(
    QUESTIONS.filter(({ isRelevant }) => isRelevant?.(settings) ?? true).flatMap((question) => {
      const answer = currentAnswer(question, settings);
      if (answer === UNSET) return [];
      if (Array.isArray(answer)) return [[question.title, answer.join(', ') || 'none']];
      const meaning = question.hints?.[answer];
      return [[question.title, meaning ? `${answer}: ${meaning}` : answer]];
    }),
  );
}

export function describeSteps(steps: SetupStep[]): string {
  return columns(
    steps.map(({ action, path, detail }) => [action, detail ? `${shortPath(path)}: ${detail}` : shortPath(path)]),
  );
}

/** A shorter list that fits a terminal: skills, subagents and hooks are counted, and other steps are listed. */
export function summarizeSteps(steps: SetupStep[]): string {
  const groups = new Map<string, { step: SetupStep; size: number; noun?: string }>();
  for (const step of steps) {
    const [, folder, kind] = step.path.match(/^(.*[\\/](skill|agent)s)[\\/](?:[^\\/]+[\\/])?[^\\/]+\.md$/) ?? [];
    const isHook = step.detail?.match(/^\w+ hook$/);
    const noun = isHook ? 'hook' : step.action === 'keep' ? undefined : kind?.replace('agent', 'subagent');
    const shown = noun ? { ...step, path: folder ?? step.path, detail: isHook ? undefined : step.detail } : step;
    const key = [shown.action, shown.path, shown.detail].join();
    groups.set(key, { step: shown, noun, size: (groups.get(key)?.size ?? 0) + 1 });
  }
  return describeSteps(
    [...groups.values()].map(({ step, size, noun }) =>
      noun ? { ...step, detail: [count(size, noun), ...(step.detail ? [step.detail] : [])].join(', ') } : step,
    ),
  );
}

export function describeChecks(results: CheckResult[]): string {
  const width = Math.max(...results.map(({ name }) => name.length));
  return results
    .map((result) => {
      const line = `${result.status.padEnd(4)}  ${result.name.padEnd(width)}  ${result.detail}`;
      return result.status === 'ok' ? line : `${line}\n${' '.repeat(width + 8)}Fix: ${result.fix}`;
    })
    .join('\n');
}
