import { listCodexModels } from '../agents/codex/queries.ts';
import { valueAt } from '../config/keys.ts';
import type { Settings } from '../config/settings.ts';
import { readConfig, type StoredSettings } from '../config/store.ts';
import { editSettings } from '../improve/decisions/edits.ts';
import { AGENT_LABELS } from '../system/vocabulary.ts';
import { type Answers, checkAgainstCatalog, settingsWith, withAnswers, withPlanDefaults } from './answers.ts';
import { lacksClaude, locatePrograms, missingAgents } from './desired/launcher.ts';
import { isDeadCodexServer } from './handshake.ts';
import { currentProfile } from './locations.ts';
import { carriedSettings, findOldSetup } from './move/old-setup.ts';
import { applySetup, type Goal, planSetup } from './plan.ts';
import { hidingServers, isTandemServer, registeredServer } from './planners/server.ts';
import { OF_BRIDGE } from './questions.ts';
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

/** A bridge needs both agents. Whoever has chosen anything about it is not advised against it. */
function adviceForOneAgent(chosen: StoredSettings): string | undefined {
  const missing = missingAgents();
  const keys = ['figuresOnly', ...OF_BRIDGE.map(({ key }) => key).filter((key) => !key.startsWith('subscription.'))];
  if (missing.length === 0 || keys.some((key) => valueAt(chosen, key) !== undefined)) return undefined;
  const names = missing.map((agent) => AGENT_LABELS[agent]).join(' or ');
  const advice = lacksClaude()
    ? 'there is no status line to add, and Codex keeps its own history.\nReports and advice need no install'
    : 'the figures-only set-up is recommended.\nIt adds nothing to your requests: "tandem install --figures-only"';
  return `There is no ${names} on PATH, so ${advice}.`;
}

/**
 * Starts from the stored settings, or on a first install from codex-on-claude's, and lays `named` over them. Only a user
 * who `isAsked` starts from the set-up for one agent, since a script may install the other next.
 */
export async function propose(named: Answers, consent: Consent, isAsked: boolean): Promise<Proposal> {
  const { stored } = readConfig();
  const installedVersion = readRecord().version;
  const old = installedVersion ? undefined : findOldSetup();
  const namesCodexModel = Object.keys(named).some((key) => key.startsWith('model.codex.'));
  const catalog = old || namesCodexModel ? await listCodexModels() : undefined;
  const carried = old ? carriedSettings(old, withAnswers(stored, named), catalog) : { answers: {}, dropped: [] };
  const alone = installedVersion || old ? undefined : adviceForOneAgent(withAnswers(stored, named));
  const answers = {
    ...(alone && isAsked && { figuresOnly: true }),
    ...carried.answers,
    ...withPlanDefaults(withAnswers(stored, carried.answers), named),
  };
  if (catalog) checkAgainstCatalog(named, settingsWith(stored, answers), catalog);

  const { target, figuresOnly } = settingsWith(stored, answers);
  const servesClaude = target !== 'codex' && !figuresOnly;
  // codex-on-claude's hooks and skills go only when Tandem's first take their place.
  const supersedes = servesClaude && (!installedVersion || stored.target === 'codex' || stored.figuresOnly === true);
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
      ...(alone ? [alone] : []),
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
