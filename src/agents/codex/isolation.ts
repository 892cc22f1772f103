// Codex's config for a turn in a throw-away copy, which Codex does not trust as it may trust the original.

import { valueIn } from '../../system/documents/settings-document.ts';
import type { Isolation } from '../agent.ts';
import { fieldsOf } from '../fields.ts';
import type { Layer } from './rights.ts';
import { merged } from './rights.ts';

/** `layers` are those of the original repository. Rights are left out, since `chooseRights` alone gives them. */
export function isolatedConfig({ settings, instruction, servers }: Isolation, layers: Layer[]): object {
  const enabled = layers.filter(({ disabledReason }) => !disabledReason);
  const under = (some: Layer[]): unknown => [settings, ...some.map(({ config }) => config)].reduceRight(merged);
  const effective = under(enabled);
  const ofProject = fieldsOf(under(enabled.filter(({ name }) => name.type === 'project')));
  const { sandbox_mode, sandbox_workspace_write, default_permissions, permissions, ...config } = ofProject;
  const unnamed = Object.keys(fieldsOf(valueIn(effective, ['mcp_servers']))).filter((name) => !servers.includes(name));
  // The key replaces the user's own instructions, so they are repeated.
  const instructions = [valueIn(effective, ['developer_instructions']), instruction].filter(Boolean).join('\n\n');
  return merged<object>(config, {
    ...(instruction && { developer_instructions: instructions }),
    mcp_servers: Object.fromEntries(unnamed.map((name) => [name, { enabled: false }])),
    // These bring servers that the config does not list.
    features: { apps: false, plugins: false },
  });
}
