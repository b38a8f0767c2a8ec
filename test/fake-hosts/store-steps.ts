// A controller's settings for the backup store. test/backups/scripts.test.ts runs the real scripts.
import { valuesOf } from './values.js';
import { fail, type Handler } from './world.js';

export const STORE_STEPS: Record<string, Handler> = {
  'backup/connect-store': ({ machine, values }) => {
    if (machine.storeFailure && values.strict === 'true') fail(machine.storeFailure);
    machine.store = { ...valuesOf(values.settings), stored: values.stored };
    machine.storeSettings = values.settings;
    return machine.storeFailure;
  },
  'backup/read-store': ({ machine }) => [btoa(machine.storeSettings), ...machine.store.stored].join('\n'),
  'backup/disconnect-store': ({ machine }) => {
    delete machine.store;
  },
  'backup/send-copy': ({ machine }) => (machine.storeFailure ? fail(machine.storeFailure) : machine.store && 'sent\n'),
  'backup/read-state': ({ machine }) =>
    [machine.newestBackup, machine.store?.stored.at(-1)?.slice(0, 16), machine.storeFailure].join('\n'),
};
