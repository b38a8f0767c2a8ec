import { hasCode } from '../../core/errors.js';
import type { Run } from '../../core/run.js';
import { script } from '../access/script.js';
import type { SshHost } from '../access/ssh-host.js';

const REBOOT_SECONDS = 900;

export async function bootId(host: SshHost): Promise<string> {
  return (await host.read('read the boot id', script('system/read-boot-id'), { seconds: 20 })).trim();
}

export async function needsReboot(host: SshHost): Promise<boolean> {
  return (await host.read('ask whether to reboot', script('system/needs-reboot'))) !== '';
}

export async function reboot(run: Run, host: SshHost, seconds: number = REBOOT_SECONDS): Promise<void> {
  const before = await bootId(host);
  const unlessDown = (error: unknown): undefined => {
    if (!hasCode(error, 'host', 'timeout')) throw error;
    return undefined;
  };
  await host.read('reboot', script('system/reboot', { boot_id: before })).catch(unlessDown);
  await run.until({ what: `${host.name} to come back from its reboot`, seconds }, async () => {
    host.disconnect();
    return ((await bootId(host).catch(unlessDown)) ?? before) !== before;
  });
}
