// The files that start the watcher at login. Each system reads them by itself, so no service manager is called.

import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { pathVariables } from '../../workflows/supervise/environment.ts';
import { launcherFile } from '../locations.ts';
import type { InstallRecord } from '../record.ts';
import type { FileResource } from '../resource.ts';

type Variables = Record<string, string>;

const NAME = 'tandem-watcher';

const file = (path: string, lines: string[], end = '\n'): FileResource => ({
  path,
  content: lines.map((line) => line + end).join(''),
});
const configPath = ({ XDG_CONFIG_HOME }: Variables, ...parts: string[]): string =>
  join(XDG_CONFIG_HOME ?? join(homedir(), '.config'), ...parts);

/** The launcher is an argument here, since systemd and desktops allow fewer characters in a program's own path. */
function commandWords(variables: Variables): string[] {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  return ['/usr/bin/env', ...assignments, '/bin/sh', launcherFile(), 'watch', 'service', 'run'];
}

function systemd(variables: Variables): FileResource[] {
  const quote = (word: string): string => JSON.stringify(word).replace(/[%$]/g, '$&$&');
  return [
    file(configPath(variables, 'systemd', 'user', `${NAME}.service`), [
      '[Unit]',
      "Description=Tandem's watcher",
      '[Service]',
      `ExecStart=${commandWords(variables).map(quote).join(' ')}`,
      '# A supervisor that was woken may still be at work when the watcher exits.',
      'KillMode=process',
    ]),
    // This does what "systemctl enable" does with a link.
    file(configPath(variables, 'systemd', 'user', 'default.target.d', `${NAME}.conf`), [
      '[Unit]',
      `Wants=${NAME}.service`,
    ]),
  ];
}

function xdg(variables: Variables): FileResource[] {
  // A desktop entry is unescaped twice: first as a value, and then as a command line.
  const quote = (word: string): string =>
    `"${word.replace(/["`$\\]/g, '\\$&')}"`.replace(/[\\%]/g, '$&$&').replaceAll('\n', '\\n');
  return [
    file(configPath(variables, 'autostart', `${NAME}.desktop`), [
      '[Desktop Entry]',
      'Type=Application',
      "Name=Tandem's watcher",
      `Exec=${commandWords(variables).map(quote).join(' ')}`,
      'NoDisplay=true',
    ]),
  ];
}

function launchAgent(variables: Variables): FileResource[] {
  const element = (word: string): string =>
    `<string>${word.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`)}</string>`;
  return [
    file(join(homedir(), 'Library', 'LaunchAgents', `${NAME}.plist`), [
      '<?xml version="1.0" encoding="UTF-8"?>',
      '<plist version="1.0"><dict>',
      `<key>Label</key>${element(NAME)}`,
      `<key>ProgramArguments</key><array>${commandWords(variables).map(element).join('')}</array>`,
      '<key>RunAtLoad</key><true/>',
      '<key>AbandonProcessGroup</key><true/>',
      '</dict></plist>',
    ]),
  ];
}

function startupFolder(variables: Variables): FileResource[] {
  const quote = (text: string): string => `"${text.replaceAll('%', '%%')}"`;
  const appData = process.env.APPDATA || join(homedir(), 'AppData', 'Roaming');
  const lines = [
    '@echo off',
    'chcp 65001 >nul',
    ...Object.entries(variables).map(([name, value]) => `set ${quote(`${name}=${value}`)}`),
    // Any command starts the watcher without a window, whereas "watch service run" would keep this one open.
    `${quote(`${launcherFile()}.cmd`)} watch list >nul`,
  ];
  return [
    file(join(appData, 'Microsoft', 'Windows', 'Start Menu', 'Programs', 'Startup', `${NAME}.cmd`), lines, '\r\n'),
  ];
}

export const LOGIN_FORMS = { systemd, xdg, launchAgent, startupFolder };

function formOfThisSystem(): keyof typeof LOGIN_FORMS {
  if (process.platform === 'win32') return 'startupFolder';
  if (process.platform === 'darwin') return 'launchAgent';
  return existsSync('/run/systemd/system') ? 'systemd' : 'xdg';
}

/** The record keeps the variables from when autostart was switched on, so a later run in another shell changes nothing. */
export function autostart({ watcherAutostart }: Settings, record: InstallRecord): FileResource[] {
  const { XDG_CONFIG_HOME } = process.env;
  const current = { ...pathVariables(), ...(XDG_CONFIG_HOME && { XDG_CONFIG_HOME }) };
  record.loginVariables = watcherAutostart ? (record.loginVariables ?? current) : undefined;
  return record.loginVariables ? LOGIN_FORMS[formOfThisSystem()](record.loginVariables) : [];
}
