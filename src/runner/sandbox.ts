import { type Settings, skillSettings } from '../config/settings.ts';
import { UserError } from '../system/errors.ts';
import { isWider, type Sandbox } from '../system/vocabulary.ts';

interface SandboxQuestion {
  asked?: Sandbox;
  /** The thread's own. Absent for a new thread. */
  inherited?: Sandbox;
  skill?: string;
}

/** Read-only unless asked, and never above a cap. A warning says when the turn got less than it came with. */
export function chooseSandbox(question: SandboxQuestion, settings: Settings): { sandbox: Sandbox; warning?: string } {
  const { asked, inherited, skill } = question;
  const { maxSandbox, lockSandbox } = settings;
  if (asked && isWider(asked, maxSandbox)) {
    throw new UserError(
      `The sandbox ${asked} is above the maxSandbox setting, ${maxSandbox}.`,
      `Ask for ${maxSandbox}. Only the user should raise the setting, with "tandem config set".`,
    );
  }
  if (lockSandbox && asked && inherited && isWider(asked, inherited)) {
    throw new UserError(
      `The thread began as ${inherited}, and the lockSandbox setting keeps it there.`,
      `Start a new thread for work that needs ${asked}.`,
    );
  }

  const wanted = asked ?? inherited ?? 'read-only';
  const skillCap = skillSettings(settings, skill).maxSandbox;
  const isSkillLower = skillCap !== undefined && isWider(maxSandbox, skillCap);
  const [cap, setting] = isSkillLower ? [skillCap, `skills.${skill}.maxSandbox`] : [maxSandbox, 'maxSandbox'];
  if (!isWider(wanted, cap)) return { sandbox: wanted };
  return { sandbox: cap, warning: `The sandbox was lowered from ${wanted} to ${cap} by the setting ${setting}.` };
}
