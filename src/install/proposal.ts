import { listCodexModels } from '../agents/codex/models.ts';
import type { Settings } from '../config/settings.ts';
import { readConfig, type StoredSettings } from '../config/store.ts';
import { editSettings } from '../improve/decisions/edits.ts';
import { type Answers, checkAgainstCatalog, settingsWith, withAnswers, withPlanDefaults } from './answers.ts';
import { locatePrograms } from './desired/launcher.ts';
import { isDeadCodexServer } from './handshake.ts';
import { currentProfile } from './locations.ts';
import { carriedSettings, findOldSetup } from './move/old-setup.ts';
import { applySetup, type Goal, planSetup } from './plan.ts';
import { hidingServers, isTandemServer, registeredServer } from './planners/server.ts';
import { readRecord } from './record.ts';
import type { Consent, SetupStep } from './resource.ts';

/** A set-up that the user has yet to accept. Making and changing one writes nothing. */
export interface Proposal {
  stored: StoredSettings;
  answers: Answers;
  consent: Consent;
  /** Another server named `codex` is registered, and nothing shows it to be dead. */
  hasOtherServer: boolean;
  installedVersion: string | undefined;
  oldFolder: string | undefined;
  notices: string[];
}

export const proposedSettings = ({ stored, answers }: Proposal): Settings => settingsWith(stored, answers);

function goalOf(proposal: Proposal, settings: Settings): Goal {
  return {
    settings,
    consent: proposal.consent,
    oldFolder: proposal.oldFolder,
    programs: locatePrograms(),
    profile: currentProfile(),
  };
}

async function projectsWithDeadServer(): Promise<string[]> {
  const checks = hidingServers().map(async ([folder, entry]) =>
    (await isDeadCodexServer(entry, folder)) ? folder : [],
  );
  return (await Promise.all(checks)).flat();
}

/** Starts from the stored settings, or on a first install from codex-on-claude's, and lays `named` over them. */
export async function propose(named: Answers, consent: Consent): Promise<Proposal> {
  const { stored } = readConfig();
  const installedVersion = readRecord().version;
  const old = installedVersion ? undefined : findOldSetup();
  const namesCodexModel = Object.keys(named).some((key) => key.startsWith('model.codex.'));
  const catalog = old || namesCodexModel ? await listCodexModels() : undefined;
  const carried = old ? carriedSettings(old, withAnswers(stored, named), catalog) : { answers: {}, dropped: [] };
  const answers = { ...carried.answers, ...withPlanDefaults(withAnswers(stored, carried.answers), named) };
  if (catalog) checkAgainstCatalog(named, settingsWith(stored, answers), catalog);

  const servesClaude = settingsWith(stored, answers).target !== 'codex';
  // codex-on-claude's hooks and skills go only when Tandem's first take their place.
  const supersedes = servesClaude && (!installedVersion || stored.target === 'codex');
  const server = servesClaude ? registeredServer() : undefined;
  const other = server && !isTandemServer(server) ? server : undefined;
  const isDead = other !== undefined && !consent.server && (await isDeadCodexServer(other));
  const deadServersIn = servesClaude ? await projectsWithDeadServer() : [];
  return {
    stored,
    answers,
    consent: {
      ...consent,
      server: consent.server || isDead,
      deadServersIn,
      supersededFiles: supersedes ? (old ?? findOldSetup())?.files : undefined,
      supersededHooks: supersedes,
    },
    hasOtherServer: other !== undefined && !isDead,
    installedVersion,
    oldFolder: old?.folder,
    notices: [
      ...carried.dropped,
      ...(isDead || deadServersIn.length > 0
        ? ['The registered "codex mcp-server" does not start, so it is replaced.']
        : []),
    ],
  };
}

export function planProposal(proposal: Proposal): SetupStep[] {
  return planSetup(goalOf(proposal, proposedSettings(proposal)));
}

export async function acceptProposal(proposal: Proposal): Promise<SetupStep[]> {
  // A file that cannot be edited stops this here, before any setting is stored.
  planProposal(proposal);
  const settings = await editSettings((stored) => withAnswers(stored, proposal.answers));
  return applySetup(goalOf(proposal, settings));
}
