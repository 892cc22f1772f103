// Apart from the registry, so that an import does not load the code that runs turns.
import type { AgentName } from '../system/vocabulary.ts';
import { claudeHistory } from './claude/history.ts';
import { codexHistory } from './codex/history.ts';
import type { History } from './history.ts';

export const histories: Record<AgentName, History> = { codex: codexHistory, claude: claudeHistory };
