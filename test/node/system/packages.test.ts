import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { describeUpdate } from '../../../src/executor/nodes/refresh/packages.js';
import { fetchPackages, updatePackages } from '../../../src/node/system/packages.js';
import { Machine } from '../bash.js';

const listing = (versions) =>
  Object.entries(versions)
    .map(([name, version]) => `installed ${name} ${version}\n`)
    .join('');

/** apt takes it from one list of versions to the other, and then fails if `/broken` exists. */
function machineWith(before, after) {
  const machine = new Machine();
  const { root } = machine;
  machine.write('/var/lib/dpkg/updates/.keep');
  machine.write('/installed', listing(before));
  machine.write('/offered', listing(after));
  machine.program('dpkg-query', `cat ${root}/installed`);
  machine.program(
    'apt-get',
    `case "$*" in
      *--simulate*) cmp -s ${root}/installed ${root}/offered || echo 'Inst something' ;;
      *--download-only* | *\\ update) ;;
      *) cp ${root}/offered ${root}/installed; [ ! -e ${root}/broken ] || { rm ${root}/broken; exit 100; } ;;
    esac`,
  );
  return machine;
}

test('nothing is due where nothing is newer, and looking installs nothing', async () => {
  const behind = machineWith({ a: '1' }, { a: '2' });
  expect([await fetchPackages(machineWith({ a: '1' }, { a: '1' }), 'A'), await fetchPackages(behind, 'A')]).toEqual([
    false,
    true,
  ]);
  expect(behind.text('/installed')).toBe('installed a 1\n');
});

test('an update names what changed, also after a try that failed, and when it is asked again', async () => {
  const machine = machineWith({ same: '1', tzdata: '1.1' }, { same: '1', tzdata: '1.10', 'linux:amd64': '2:6~a' });
  machine.write('/broken');
  await expect(updatePackages(machine, 'A')).rejects.toThrow();
  const update = await updatePackages(machine, 'A');
  expect(describeUpdate(update, true)).toBe(
    '2 packages changed: linux:amd64 2:6~a (new), tzdata 1.1 -> 1.10. It was rebooted.',
  );
  machine.calls();
  expect([await fetchPackages(machine, 'A'), await updatePackages(machine, 'A'), machine.calls()]).toEqual([
    false,
    update,
    [],
  ]);
});

test('a kernel that a failed try has installed still takes a reboot, and an old one does not', async () => {
  const [machine, calm] = [machineWith({ a: '1' }, { a: '2' }), machineWith({ a: '1' }, { a: '2' })];
  for (const one of [machine, calm]) one.write('/boot/vmlinuz-6.1');
  machine.write('/broken');
  await expect(updatePackages(machine, 'A')).rejects.toThrow();
  // Files get their times from a clock that ticks every few milliseconds.
  await sleep(50);
  machine.write('/boot/vmlinuz-6.2');
  await Promise.all([updatePackages(machine, 'A'), updatePackages(calm, 'A')]);
  expect([machine.has('/run/reboot-required'), calm.has('/run/reboot-required')]).toEqual([true, false]);
});
