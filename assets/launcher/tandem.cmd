@echo off
rem Written by "tandem install". Claude Code calls this path, which stays the same when Node or Tandem moves.
setlocal
if not defined TANDEM_HOME set "TANDEM_HOME={{home}}"
set "NODE={{node}}"
if not exist "%NODE%" set "NODE=node"
set "PATH=%PATH%;{{agentFolders}}"
"%NODE%" "{{dist}}\tandem.js" %*
