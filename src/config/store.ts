import * as z from 'zod/mini';
import { readJson } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { withLock } from '../system/lock.ts';
import { isoTime } from '../system/time.ts';
import { validate } from '../system/validate.ts';
import { timeSchema } from '../system/vocabulary.ts';
import { writeJson } from '../system/write.ts';
import { type Settings, settingsSchema } from './settings.ts';

const periodSchema = z.object({ from: timeSchema, to: z.optional(timeSchema) });

const fileSchema = z.looseObject({
  updatedAt: z.optional(timeSchema),
  /** The settings, under the key that the file has always had. */
  choices: z._default(z.record(z.string(), z.unknown()), {}),
  usageModeSetAt: z.optional(timeSchema),
  loggingOff: z.optional(z.array(periodSchema)),
});

type ConfigFile = z.infer<typeof fileSchema>;
export type Period = z.infer<typeof periodSchema>;
/** The settings as the file has them: no defaults filled in, and not yet checked. */
export type StoredSettings = ConfigFile['choices'];

export interface Config {
  settings: Settings;
  stored: StoredSettings;
  usageModeSetAt: string | undefined;
  /** When `improvementLoop` was `off`. An import leaves these periods out. */
  loggingOff: Period[];
}

const configFile = (): string => tandemPath('config.json');
const readConfigFile = (): ConfigFile => readJson(configFile(), fileSchema) ?? { choices: {} };

/** Starts a period without logging when logging goes off, and ends it when logging comes back on. */
function periodsAsOf(periods: Period[], isOff: boolean, time: string): Period[] {
  const open = periods.find(({ to }) => to === undefined);
  if (isOff) return open ? periods : [...periods, { from: time }];
  return periods.map((period) => (period === open ? { ...period, to: time } : period));
}

/** In a file that Tandem did not write, `updatedAt` is the only sign of when the settings were made. */
function timesOf(file: ConfigFile): Pick<Config, 'usageModeSetAt' | 'loggingOff'> {
  const isOff = file.choices.improvementLoop === 'off';
  return {
    usageModeSetAt: file.usageModeSetAt ?? file.updatedAt,
    loggingOff: periodsAsOf(file.loggingOff ?? [], isOff, file.updatedAt ?? isoTime(0)),
  };
}

export function readConfig(): Config {
  const file = readConfigFile();
  const hint = 'Correct it with "tandem config set KEY VALUE", or in the file.';
  return {
    settings: validate(settingsSchema, file.choices, configFile(), hint),
    stored: file.choices,
    ...timesOf(file),
  };
}

/** Changes the stored settings under a lock. Nothing is written if `change` throws or its result is not valid. */
export function updateSettings(change: (stored: StoredSettings) => StoredSettings): Promise<Settings> {
  return withLock('config', () => {
    const file = readConfigFile();
    const stored = change(file.choices);
    const settings = validate(settingsSchema, stored, 'The setting', 'Nothing was changed; give a value that fits.');
    if (JSON.stringify(stored) === JSON.stringify(file.choices)) return settings;

    const now = isoTime();
    const { usageModeSetAt = now, loggingOff } = timesOf(file);
    writeJson(configFile(), {
      ...file,
      updatedAt: now,
      choices: stored,
      usageModeSetAt: stored.usageMode === file.choices.usageMode ? usageModeSetAt : now,
      loggingOff: periodsAsOf(loggingOff, settings.improvementLoop === 'off', now),
    });
    return settings;
  });
}
