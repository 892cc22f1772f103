/**
 * The built-in tools of Claude Code that advice may take away, each with what else shows that its feature is in use.
 * No ordinary work depends on them, so someone who has never used that feature loses nothing else.
 */
export const SPARE_TOOLS: Record<string, string[]> = {
  Workflow: ['Skill(workflow-authoring)'],
  ScheduleWakeup: ['Skill(loop)'],
  ReportFindings: ['Skill(code-review)'],
  ListAgents: ['SendMessage'],
};
