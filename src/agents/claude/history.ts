import type { History } from '../history.ts';
export const claudeHistory: History = {};
