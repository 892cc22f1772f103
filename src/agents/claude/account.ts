// Which provider and which credential Claude Code uses.

import { accountId } from '../../log/quota.ts';
import { readText } from '../../system/files.ts';
import { claudePath, claudeStateFile } from '../../system/home.ts';
import { parseLine } from '../../system/lines.ts';
import { type Fields, fieldsOf, isObject, listOf } from '../fields.ts';

const PROVIDERS = ['BEDROCK', 'VERTEX', 'FOUNDRY', 'MANTLE', 'ANTHROPIC_AWS', 'ANTHROPIC_GOOGLE_CLOUD'];

/** The names of the variables that a process needs in order to run Claude Code as the user does. */
export const CLAUDE_VARIABLES: string[] = [
  ...PROVIDERS.flatMap((provider) => [`CLAUDE_CODE_USE_${provider}`, `CLAUDE_CODE_SKIP_${provider}_AUTH`]),
  ...['OPUS', 'SONNET', 'HAIKU', 'FABLE'].map((family) => `ANTHROPIC_DEFAULT_${family}_MODEL`),
  ...`CLAUDE_BIN CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_TMPDIR CLAUDE_CODE_GIT_BASH_PATH
  CLAUDE_CODE_USE_POWERSHELL_TOOL CLAUDE_CODE_SUBAGENT_MODEL CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_AUTOUPDATER
  XDG_RUNTIME_DIR XDG_CONFIG_HOME

  ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_MODEL
  ANTHROPIC_SMALL_FAST_MODEL ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION

  ANTHROPIC_BEDROCK_BASE_URL ANTHROPIC_BEDROCK_MANTLE_BASE_URL ANTHROPIC_AWS_BASE_URL ANTHROPIC_AWS_API_KEY
  ANTHROPIC_AWS_WORKSPACE_ID AWS_REGION AWS_DEFAULT_REGION AWS_PROFILE AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
  AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_ROLE_ARN
  AWS_ROLE_SESSION_NAME AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_CREDENTIALS_RELATIVE_URI
  AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_CONTAINER_AUTHORIZATION_TOKEN AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE
  AWS_CA_BUNDLE

  ANTHROPIC_VERTEX_BASE_URL ANTHROPIC_VERTEX_PROJECT_ID ANTHROPIC_GOOGLE_CLOUD_BASE_URL
  ANTHROPIC_GOOGLE_CLOUD_LOCATION ANTHROPIC_GOOGLE_CLOUD_PROJECT ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID CLOUD_ML_REGION
  GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT GCLOUD_PROJECT CLOUDSDK_CONFIG

  ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_FOUNDRY_BASE_URL ANTHROPIC_FOUNDRY_RESOURCE AZURE_CLIENT_ID AZURE_CLIENT_SECRET
  AZURE_TENANT_ID AZURE_FEDERATED_TOKEN_FILE AZURE_CONFIG_DIR

  HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
  NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO
  CLAUDE_CODE_CERT_STORE CLAUDE_CODE_CLIENT_CERT CLAUDE_CODE_CLIENT_KEY CLAUDE_CODE_CLIENT_KEY_PASSPHRASE

  SSH_AUTH_SOCK SSH_AGENT_PID GIT_SSH GIT_SSH_COMMAND`.split(/\s+/),
];

const readFields = (path: string): Fields => fieldsOf(parseLine(Buffer.from(readText(path) ?? '')));

function currentProvider(): string | undefined {
  const env = fieldsOf(readFields(claudePath('settings.json')).env);
  const variable = (name: string): unknown => env[name] ?? process.env[name];
  return PROVIDERS.find((name) => /^(1|true|yes|on)$/i.test(String(variable(`CLAUDE_CODE_USE_${name}`))));
}

export const providerName = (): string => currentProvider()?.toLowerCase() ?? 'anthropic';

/** The account that a turn started now would draw on. */
export const currentAccount = (): string => accountId(claudePath(), providerName());

/** A cloud's keys are a login only where that cloud serves the model. Elsewhere they are some project's. */
const CLOUDS: [variables: RegExp, providers: string[]][] = [
  [/^AWS_/, ['BEDROCK', 'MANTLE', 'ANTHROPIC_AWS']],
  [/^(GOOGLE|GCLOUD|CLOUDSDK)_/, ['VERTEX', 'ANTHROPIC_GOOGLE_CLOUD']],
  [/^AZURE_/, ['FOUNDRY']],
];

/** Those of `CLAUDE_VARIABLES` that it takes to reach the model. */
export function claudeLoginVariables(): string[] {
  const provider = currentProvider() ?? '';
  const unused = CLOUDS.filter(([, providers]) => !providers.includes(provider)).map(([variables]) => variables);
  return CLAUDE_VARIABLES.filter((name) => ![...unused, /^(GIT_)?SSH/].some((variables) => variables.test(name)));
}

export function hasLogin(): boolean {
  if (process.env.CLAUDE_CODE_OAUTH_TOKEN || isObject(readFields(claudePath('.credentials.json')).claudeAiOauth))
    return true;
  // macOS keeps the login in the keychain, and only the account's name in a file.
  return process.platform === 'darwin' && isObject(readFields(claudeStateFile()).oauthAccount);
}

/**
 * Unsets an API key that the user has not approved in Claude Code. Its terminal interface would use the login, but
 * `claude -p` would bill the key.
 */
export function withoutUnapprovedKey(): Record<string, undefined> {
  const key = process.env.ANTHROPIC_API_KEY?.trim();
  if (!key || !hasLogin()) return {};
  // Claude Code keeps the last 20 characters of each key that the user has told it to use.
  const { approved } = fieldsOf(readFields(claudeStateFile()).customApiKeyResponses);
  return listOf(approved).includes(key.slice(-20)) ? {} : { ANTHROPIC_API_KEY: undefined };
}
