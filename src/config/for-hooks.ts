// The few settings that the logging hook and the status line read. Building the schema of all settings would take a
// tenth of their time.

import * as z from 'zod/mini';
import { readJson } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { withOlderLoopName } from '../system/older-spellings.ts';
import { USAGE_MODES } from '../system/vocabulary.ts';

export const LOGGING = {
  improvementLoop: z._default(
    withOlderLoopName(z.enum(['off', 'manual', 'auto-on-skill', 'periodic'])),
    'auto-on-skill',
  ),
  threads: z._default(z.enum(['off', 'basic', 'full']), 'full'),
  usageMode: z._default(z.enum(USAGE_MODES), 'synergy'),
};

/** Checks only the settings that `shape` names, each of which must have a default. */
export function readSomeSettings<Shape extends z.core.$ZodShape>(shape: Shape): z.infer<z.ZodMiniObject<Shape>> {
  const schema = z.object({ choices: z.prefault(z.object(shape), {} as never) });
  return (readJson(tandemPath('config.json'), schema) ?? schema.parse({})).choices;
}
