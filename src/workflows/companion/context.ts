// How full a session's context was when its status line last ran. Numbers only.

import * as z from 'zod/mini';
import { Store } from '../../system/store.ts';
import { isUuid } from '../../threads/id.ts';

const readingSchema = z.object({ usedPercent: z.number(), tokens: z.number() });
export const contextReadings = new Store('run/context', { test: isUuid }, readingSchema);
