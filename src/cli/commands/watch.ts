import { Argument, type Command, Option } from 'commander';
import { withValue } from '../../config/keys.ts';
import { updateSettings } from '../../config/store.ts';
import { runWakeHook } from '../../hooks/wake.ts';
import { deliveryTable, describeBriefing, describeWatcher, eventTable, watchTable } from '../../report/watch.ts';
import { beWorker } from '../../runner/follow.ts';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { USER } from '../../runner/request.ts';
import { UserError } from '../../system/errors.ts';
import { isDead, terminationSignal } from '../../system/process.ts';
import { Courier } from '../../workflows/supervise/courier.ts';
import { acknowledge, handleEvent, readReport, resumeWatch } from '../../workflows/supervise/handle.ts';
import { checkReply, type Delivery, listDeliveries, sendReply } from '../../workflows/supervise/reply.ts';
import { startWatcher, stopWatcher, watcherStatus } from '../../workflows/supervise/service.ts';
import { type Wake, waitForEvent } from '../../workflows/supervise/wait.ts';
import type { AckDecision, WatchView } from '../../workflows/supervise/watch.ts';
import {
  ACK_DECISIONS,
  DEFAULT_WAKES,
  readWatches,
  removeWatch,
  requireWatch,
  viewEvent,
  viewWatch,
} from '../../workflows/supervise/watch.ts';
import { runWatcher } from '../../workflows/supervise/watcher.ts';
import { duration, subcommand, wholeNumber } from '../options.ts';
import { type Format, printAs, printing, printNotice, readable } from '../output.ts';
import { readPrompt } from '../turn.ts';

interface Options {
  format: Format;
  timeout?: number;
  offset?: number;
  wakes: number;
  requestId?: string;
  interrupt?: boolean;
  steer?: boolean;
}

const describeWatch = (watch: WatchView): string => watchTable([watch]);

async function wait(id: string, { timeout, format }: Options): Promise<void> {
  // A background command can outlive the Claude Code that started it, and must not swallow an event then.
  // Claude Code's sandbox hides its process, but also ends with it, so no check is needed there.
  const host = process.env.SANDBOX_RUNTIME ? 0 : Number(process.env.CLAUDE_PID);
  const isAbandoned = (): boolean => host > 0 && isDead({ pid: host });
  for (const { eventId, state } of requireWatch(id).events) {
    if (state === 'delivered' || state === 'uncertain')
      printNotice(`Event ${eventId} is ${state}, and not acknowledged.`);
  }
  if (watcherStatus().state === 'stopped') printNotice('The watcher is stopped; run "tandem watch service start".');
  const deliver = (wake: Wake): void => printAs(format, wake, ({ eventId, state }) => eventId ?? state);
  const { eventId, watchId, state, reason } = await waitForEvent(id, { waitMs: timeout, isAbandoned, deliver });
  if (eventId || state === 'complete') return;
  printNotice(
    state === 'active' ? 'No event yet.' : `${reason} The user can go on with "tandem watch resume ${watchId}".`,
  );
  process.exitCode = 1;
}

function addWatchCommands(command: Command): void {
  subcommand(command, 'list', 'all watches, newest first').action(
    printing(() => readable(readWatches()).map(viewWatch), watchTable),
  );
  subcommand(command, 'events <watch>', "a watch's events").action(
    printing((id: string) => requireWatch(id).events.map(viewEvent), eventTable),
  );
  subcommand(command, 'wait <watch>', "print the next event's id, once there is one")
    .option('--timeout <duration>', 'give up after this long', duration)
    .action(wait);
  subcommand(command, 'resume <watch>', 'take up a paused or completed watch')
    .option('--wakes <n>', 'how many more it may have', wholeNumber(1), DEFAULT_WAKES)
    .action(printing((id: string, { wakes }: Options) => resumeWatch(id, wakes), describeWatch));
  subcommand(command, 'remove <watch>', 'forget a watch; its thread stays, and a running turn runs on').action(
    async (id: string, { format }: Options) => {
      refuseNestedTurn();
      await removeWatch(id);
      printAs(format, { removed: id }, () => `Removed ${id}.`);
    },
  );
}

function addFollowUpCommands(command: Command): void {
  subcommand(
    command,
    'handle <event>',
    "an event with its goal and preview; for a watch's id, the oldest open one",
  ).action(printing(handleEvent, describeBriefing));
  subcommand(command, 'report <event>', "a page of the event's own turn")
    .option('--offset <n>', 'where to go on', wholeNumber(0))
    .action((id: string, { offset, format }: Options) => {
      const page = readReport(id, offset);
      printAs(format, page, ({ text }) => text);
      if (page.nextOffset && format === 'text')
        printNotice(`More: tandem watch report ${id} --offset ${page.nextOffset}`);
    });
  subcommand(command, 'reply <watch> [text...]', 'send the thread a message; read from standard input if absent')
    .option('--request-id <id>', 'makes the call safe to repeat')
    .option('--interrupt', 'cancel a running turn instead of waiting for its end')
    .addOption(new Option('--steer', 'add it to a running turn instead').conflicts('interrupt'))
    .action(async (id: string, words: string[], { format, ...how }: Options) => {
      const delivery = await sendReply({ ...how, id, text: await readPrompt(words), caller: USER });
      printAs(format, delivery, (delivery) => deliveryTable([delivery]));
      if (delivery.state === 'failed') process.exitCode = 1;
    });
  subcommand(command, 'delivery <watch> [requestId]', 'what became of the replies').action(
    printing(listDeliveries, deliveryTable),
  );
  subcommand(command, 'ack <event>', 'go on watching (rearm), end the watch (complete) or send the event again (retry)')
    .addArgument(new Argument('<decision>').choices(ACK_DECISIONS))
    .action(printing((id: string, decision: AckDecision) => acknowledge(id, decision, 'user'), describeWatch));
}

async function setAutostart(state: 'on' | 'off', { format }: Options): Promise<void> {
  refuseNestedTurn();
  // Loaded on demand, since the watcher and each reply run through this command too.
  const { isInstalled, syncSetup } = await import('../../install/sync.ts');
  const isOn = state === 'on';
  if (isOn && !isInstalled()) {
    throw new UserError('Autostart needs the installed launcher, and there is none.', 'Run "tandem install" first.');
  }
  await updateSettings((stored) => withValue(stored, 'watcherAutostart', isOn || undefined));
  const steps = await syncSetup();
  const lines = steps.map(({ action, path, detail }) => `${action} ${path}${detail ? ` (${detail})` : ''}`);
  printAs(format, { autostart: isOn, steps }, () => [...lines, `Autostart is ${state}.`].join('\n'));
}

function addServiceCommands(service: Command): void {
  subcommand(service, 'autostart', 'say whether the watcher starts at login: on or off')
    .addArgument(new Argument('<state>').choices(['on', 'off']))
    .action(setAutostart);
  subcommand(service, 'status', 'show whether the watcher runs').action(printing(watcherStatus, describeWatcher));
  const changes = [
    ['start', 'start the watcher, if a watch is active', startWatcher],
    ['stop', 'stop the watcher until "start" or a new watch', stopWatcher],
  ] as const;
  for (const [name, description, change] of changes) {
    subcommand(service, name, description).action(async ({ format }: Options) => {
      refuseNestedTurn();
      printAs(format, await change(), describeWatcher);
    });
  }
  service
    .command('run')
    .description('be the watcher, in the foreground')
    .action(async () => {
      await runWatcher();
      // A check may still be running. It ends with this process, and the next watcher runs it again.
      process.exit();
    });
}

export default function watch(command: Command): void {
  command.description('see and answer the events of supervised tasks');
  addWatchCommands(command);
  addFollowUpCommands(command);
  addServiceCommands(command.command('service').description('the process that follows the watches'));
  command
    .command('carry', { hidden: true })
    .action(() =>
      beWorker<Delivery>((reply, tell) => new Courier(checkReply(reply), terminationSignal(), tell).carry()),
    );
  command.command('listen', { hidden: true }).action(runWakeHook);
  command.command('serve', { hidden: true }).action(async () => {
    const { serve } = await import('../../mcp/server.ts');
    await serve((await import('../../mcp/servers.ts')).watchServer);
  });
}
