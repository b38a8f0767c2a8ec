import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CNI_PLUGINS_VERSION, runtimeName } from '../../../src/model/software/downloads.js';
import { writeCustomFiles } from '../../../src/node/custom/apply.js';
import { configureNode } from '../../../src/node/system/configure.js';
import { addIpv6, dropDnsServers, installNode } from '../../../src/node/system/install.js';
import { switchRuntime } from '../../../src/node/system/runtime.js';
import { awaitFirstBoot } from '../../../src/node/system/system.js';
import { Machine } from '../bash.js';
import { nodeOf } from '../support.js';

/** A worker whose downloads are there already. */
async function installed(machine = new Machine(), prepare = () => {}) {
  machine.write(`/usr/local/lib/overkube/cni-plugins-${CNI_PLUGINS_VERSION}`);
  for (const name of ['kubeadm', 'kubelet']) machine.write(`/usr/local/lib/overkube/kubernetes-1.34.3/${name}`, '1.34');
  machine.write(`/usr/local/lib/overkube/runtimes/${runtimeName(nodeOf({}, false).spec)}/containerd`, 'upstream');
  machine.write('/usr/local/bin/.keep');
  machine.write('/etc/hosts');
  for (const name of ['hostname', 'swapoff', 'containerd', 'curl', 'apt-get']) machine.program(name);
  machine.program('dpkg-query', 'printf installed');
  machine.program('kubeadm', 'echo "registry.k8s.io/pause:for-$5"');
  prepare();
  await installNode(machine, nodeOf({}, false), { address: '10.0.0.9' });
  machine.calls();
  return machine;
}

async function restartsAfter(machine, settings = {}) {
  await configureNode(machine, nodeOf(settings, false));
  return machine
    .calls()
    .filter((call) => /^(systemctl restart|nft|sysctl)/.test(call))
    .map((call) => call.replace(/ -.*/, ''));
}

test.each([
  [{}, []],
  [{ kubernetes: '1.36.0' }, []],
  [{ mirrors: { registries: { 'docker.io': 'http://mirror.test' } } }, []],
  [{ proxy: { http: 'http://proxy.test' } }, ['systemctl restart containerd']],
  [{ kubelet: { maxPods: 50 } }, ['systemctl restart kubelet']],
])('%j restarts %j, and only once', async (settings, restarts) => {
  const machine = await installed();
  expect([await restartsAfter(machine, settings), await restartsAfter(machine, settings)]).toEqual([restarts, []]);
});

test.each([
  ['/etc/sysctl.d/90-overkube.conf', ['sysctl']],
  ['/etc/overkube/firewall.nft', ['nft']],
  ['/etc/systemd/system/overkube-firewall.service', []],
  ['/etc/systemd/system/containerd.service.d/overkube.conf', ['systemctl restart containerd']],
  ['/etc/containerd/config.toml', ['systemctl restart containerd']],
  ['/etc/systemd/system/kubelet.service', ['systemctl restart kubelet']],
])('%s from an earlier release is replaced, with %j', async (path, restarts) => {
  const machine = await installed();
  const wanted = machine.text(path);
  machine.write(path, `${wanted}# earlier\n`);
  expect([await restartsAfter(machine), machine.text(path)]).toEqual([restarts, wanted]);
});

test("installing over a newer Kubernetes leaves only the file's", async () => {
  const machine = new Machine();
  machine.write('/usr/local/lib/overkube/kubernetes-1.35.0/kubelet', '1.35');
  machine.bash('mkdir /usr/local/bin; ln -s /usr/local/lib/overkube/kubernetes-1.35.0/kubelet /usr/local/bin/');
  expect(machine.text('/usr/local/bin/kubelet')).toBe('1.35');
  await installed(machine);
  expect(machine.text('/usr/local/bin/kubelet')).toBe('1.34');
  expect(machine.has('/usr/local/lib/overkube/kubernetes-1.35.0')).toBe(false);
});

const RESERVES = '/etc/kubernetes/kubelet.conf.d/20-reserves.conf';

test('a running node gets the runtime and its reserves only by the step that follows a drain', async () => {
  const machine = await installed();
  machine.bash(`rm /usr/local/bin/containerd /etc/systemd/system/containerd.service ${RESERVES}`);
  const state = () => [machine.text('/usr/local/bin/containerd'), machine.has(RESERVES)];
  expect([await restartsAfter(machine), state()]).toEqual([[], [undefined, false]]);
  await switchRuntime(machine, nodeOf({}, false));
  expect([machine.calls().filter((call) => call.includes('restart')), state()]).toEqual([
    ['systemctl restart containerd', 'systemctl restart kubelet'],
    ['upstream', true],
  ]);
});

test("the file's own reserves and shutdown periods take the defaults' place whole", async () => {
  const machine = await installed();
  const settings = () => machine.text('/etc/kubernetes/kubelet.conf.d/50-overkube.conf');
  expect([machine.text(RESERVES), settings()]).toEqual([
    expect.stringContaining('kubeReserved'),
    expect.stringContaining('shutdownGracePeriodCriticalPods'),
  ]);
  await restartsAfter(machine, { kubelet: { systemReserved: { cpu: '1' }, shutdownGracePeriod: '5s' } });
  expect([machine.has(RESERVES), settings().includes('CriticalPods')]).toEqual([false, false]);
});

/** Its first boot ends as soon as anything waits for that. */
function booting() {
  const machine = new Machine();
  machine.write('/run/cloud-init/enabled');
  machine.program('sleep', `touch ${machine.root}/run/cloud-init/result.json`);
  return machine;
}

const ifEarly = ({ root }, what) => `[ -e ${root}/run/cloud-init/result.json ] || echo ${what} >>${root}/early`;

test('apt and containerd wait for the first boot to end', async () => {
  const machine = booting();
  await installed(machine, () => {
    machine.program('dpkg-query', '[[ $* == *conntrack ]] || printf installed');
    machine.write('/var/lib/dpkg/updates/.keep');
    machine.program('apt-get', `touch ${machine.root}/apt-ran; ${ifEarly(machine, 'apt')}`);
    machine.program('systemctl', `[ "$1" = restart ] || exit 0; ${ifEarly(machine, 'restart')}`);
  });
  expect([machine.has('/apt-ran'), machine.text('/early')]).toEqual([true, undefined]);
});

test('a node that lacks no package still waits for it', async () => {
  expect((await installed(booting())).has('/run/cloud-init/result.json')).toBe(true);
});

test.each([
  ['a listed host', awaitFirstBoot],
  ['IPv6', (machine) => addIpv6(machine, { cidr: 'fd00::/64' }, '10.0.0.9', 'fd00::9')],
  ['the DNS servers', (machine) => dropDnsServers(machine, '10.0.0.9', ['10.1.0.2'])],
  ["the user's files", (machine) => writeCustomFiles(machine, nodeOf({}, false).member.role.node)],
])('the step for %s waits for the first boot to end', async (_, step) => {
  const machine = booting();
  machine.program('ip', `${ifEarly(machine, 'ip')}; echo '2: eth0'`);
  machine.program('networkctl', 'echo "Network File: /run/eth0.network"');
  machine.write('/run/eth0.network');
  await step(machine);
  expect([machine.has('/run/cloud-init/result.json'), machine.text('/early')]).toEqual([true, undefined]);
});

test('a download begins during the first boot, and is tried again after it if it failed', async () => {
  const machine = booting();
  const kubelet = '/usr/local/lib/overkube/kubernetes-1.34.3/kubelet';
  await installed(machine, () => {
    rmSync(machine.root + kubelet);
    machine.program(
      'curl',
      `cat >/dev/null
      [ -e ${machine.root}/run/cloud-init/result.json ] || { touch ${machine.root}/early; exit 60; }
      for last; do :; done
      if [[ $* == *--output* ]]; then echo late >"$last"; else echo late | sha256sum; fi`,
    );
  });
  expect([machine.has('/early'), machine.text(kubelet)]).toEqual([true, 'late\n']);
});
