// The settings as code reads them: the nested schema and the type that follow from their list.
import * as z from 'zod/mini';
import { isRecordedModel, skillNameSchema } from '../system/vocabulary.ts';
import { SETTINGS } from './list.ts';
import { baseSchema, nest, type SkillValues, schemaOf, type Values, withSkillForms } from './table.ts';

export type SkillSettings = SkillValues<typeof SETTINGS>;
export type Settings = Values<typeof SETTINGS> & { skills: Record<string, SkillSettings> };

export const SETTING_TREE = nest(withSkillForms(SETTINGS));
const schema = schemaOf(SETTING_TREE, { skills: skillNameSchema, prices: z.string().check(z.refine(isRecordedModel)) });

export const settingsSchema = schema as z.ZodMiniType<Settings>;
export const collabSettingsSchema = (baseSchema(schema) as z.ZodMiniObject).shape.collab as z.ZodMiniType<
  Settings['collab']
>;

export function skillSettings({ skills }: Settings, skill: string | null | undefined): SkillSettings {
  return (skill && Object.hasOwn(skills, skill) && skills[skill]) || {};
}
