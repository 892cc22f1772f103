/**
 * The built-in tools of Claude Code that advice may take away. Each serves one feature and no ordinary work depends on
 * it, so someone who has never called it loses only that feature.
 */
export const SPARE_TOOLS = ['Workflow', 'ScheduleWakeup', 'ListAgents'];
