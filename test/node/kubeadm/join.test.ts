import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { joinController } from '../../../src/node/kubeadm/join.js';
import { Machine } from '../bash.js';
import { nodeOf } from '../support.js';

const CERTIFICATE = '/var/lib/kubelet/pki/kubelet-client-current.pem';
const invitation = { token: 't', authority: 'YQ==', keys: execFileSync('tar', ['-czT', '/dev/null']) };
const restarts = (machine) => machine.calls().filter((call) => call === 'systemctl restart kubelet').length;

test("a joining controller's kubelet is restarted once its API server answers", async () => {
  const machine = new Machine();
  const { root } = machine;
  machine.program('curl', `[ -e ${root}/asked ] || { touch ${root}/asked; exit 7; }`);
  machine.program('systemctl', `[ "$1" != restart ] || { [ -e ${root}/asked ] && touch ${root}/restarted; }`);
  machine.program('kubeadm', `timeout 20 sh -c 'until [ -e ${root}/restarted ]; do :; done'`);
  await joinController(machine, nodeOf(), 'marker', invitation);
  expect([restarts(machine), machine.text('/var/lib/overkube/join')]).toEqual([1, 'marker\n']);
});

test('one that has its certificate is left running', async () => {
  const machine = new Machine();
  machine.write(CERTIFICATE);
  machine.program('curl');
  await joinController(machine, nodeOf(), 'marker', invitation);
  expect(restarts(machine)).toBe(0);
});

test('a join that fails ends the step, though the API server never answered', async () => {
  const machine = new Machine();
  machine.program('curl', 'exit 7');
  machine.program('kubeadm', 'echo "no quorum" >&2; exit 1');
  await expect(joinController(machine, nodeOf(), 'marker', invitation)).rejects.toThrow('no quorum');
  expect([restarts(machine), machine.text('/var/lib/overkube/join')]).toEqual([0, 'begun\n']);
});
