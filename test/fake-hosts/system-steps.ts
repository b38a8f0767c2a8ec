// The steps that concern one machine alone.
import { randomBytes } from 'node:crypto';
import { bootIdOf, fail, type Handler, register, YEAR } from './world.js';

const REBOOT_SECONDS = 20;

const packagesLocked = ({ cloud }, machine) => cloud.clock.now() < (machine.packagesLockedUntil ?? 0);

const isAgents = (line) => line.endsWith(' overkube-agent');

function writeKeys(machine, keys, agentKey) {
  machine.authorizedKeys = [...keys.filter((line) => !isAgents(line)), agentKey].filter(Boolean);
}

const authorize: Handler = ({ machine, values }) => {
  if (values.authorized_keys)
    writeKeys(machine, values.authorized_keys.trim().split('\n'), machine.authorizedKeys.find(isAgents));
};

function restartKubelet(world, machine) {
  if (machine.running.has('kubelet')) register(world, machine);
}

export const SYSTEM_STEPS: Record<string, Handler> = {
  'system/inspect': ({ machine }) => ({
    ...{ cpus: 2, memoryMiB: 4096, cgroupVersion: 2, mtu: 1450, hasForeignEtcd: false, time: Date.now() / 1000 },
    ...machine.system,
    hasKubelet: machine.running.has('kubelet'),
  }),
  'system/await-first-boot': () => '',
  'ssh/make-host-key': ({ machine }) => {
    machine.lastingKey ??= `ssh-ed25519 ${randomBytes(51).toString('base64')}`;
    return machine.lastingKey;
  },
  'ssh/switch-host-key': ({ machine }) => {
    machine.hostKey = machine.lastingKey;
  },
  'ssh/read-authorized-keys': ({ machine }) => `${machine.authorizedKeys.join('\n')}\n`,
  'ssh/write-authorized-keys': authorize,
  'ssh/write-agent-key': ({ machine, values }) => writeKeys(machine, machine.authorizedKeys, values.agent_key),
  'image/bake': () => '',
  'image/seal': ({ machine }) => writeKeys(machine, [], undefined),
  'system/configure': authorize,
  'system/read-package-lock': ({ world, machine }) => (packagesLocked(world, machine) ? 'unattended-upgr\n' : ''),
  'system/install': (call) => {
    const { world, machine, values } = call;
    if (packagesLocked(world, machine)) fail('E: Could not get lock /var/lib/dpkg/lock-frontend');
    machine.kubelet = values.version;
    machine.providerId = /providerID: "?([\w:/-]+)/.exec(values.machine_settings)?.[1];
    authorize(call);
  },
  'system/add-ipv6': () => '',
  'system/drop-dns-servers': () => '',
  'custom/files': () => '',
  'custom/settings': ({ values }) =>
    values.packages.includes('no-such-package') ? fail('E: Unable to locate package no-such-package') : '',
  'custom/command': () => '',
  'join/pull-images': () => '',
  'upgrade/download-runtime': () => '',
  'upgrade/runtime': ({ world, machine }) => restartKubelet(world, machine),
  // Each identifier finds a new kernel, unless the machine `isCurrent`.
  'system/fetch-packages': ({ machine, values }) =>
    machine.isCurrent || machine.updates.includes(values.update) ? '' : 'due\n',
  'system/update-packages': ({ world, machine, values }) => {
    const digest = values.update;
    if (machine.updates.includes(digest)) return machine.lastUpdate;
    if (packagesLocked(world, machine)) fail('E: Could not get lock /var/lib/dpkg/lock-frontend');
    machine.updates.push(digest);
    machine.needsReboot ||= !machine.isCurrent;
    machine.lastUpdate = `${bootIdOf(machine)}\n${machine.isCurrent ? '' : 'linux 1 2\n'}`;
    return machine.lastUpdate;
  },
  'system/needs-reboot': ({ machine }) => (machine.needsReboot ? 'yes\n' : ''),
  'system/read-boot-id': ({ machine }) => bootIdOf(machine),
  'system/reboot': ({ world, machine, values }) => {
    if (values.boot_id !== bootIdOf(machine)) return;
    const downUntil = world.cloud.clock.now() + REBOOT_SECONDS * 1000;
    Object.assign(machine, { boots: machine.boots + 1, needsReboot: false, downUntil });
    if (machine.peers) machine.running.add('keepalived');
    restartKubelet(world, machine);
  },
  'upgrade/kubelet': ({ world, machine, values }) => {
    const version = values.version;
    const behind = world.state.cluster.etcd.some(
      (one) => world.state.machines.get(one.machine).controlPlane !== version,
    );
    if (behind) fail('the kubelet would be newer than an API server');
    machine.kubelet = version;
    restartKubelet(world, machine);
  },
  'system/restart-kubelet': ({ world, machine }) => restartKubelet(world, machine),
  'control-plane/share-address': ({ machine, values }) => {
    machine.peers = /unicast_peer \{([^}]*)/.exec(values.keepalived_config)?.[1].match(/\S+/g) ?? [];
    machine.running.add('keepalived');
  },
  'control-plane/hand-over-address': ({ machine }) => void machine.running.delete('keepalived'),
  'certificates/read-expiry': ({ machine }) => {
    const entry = (name, time) => [{ name, expirationDate: new Date(time).toISOString() }];
    return {
      certificates: entry('apiserver', machine.certificatesExpire),
      certificateAuthorities: entry('ca', machine.certificatesExpire + 9 * YEAR),
    };
  },
  'certificates/sign-kubelet': ({ machine, values }) =>
    `${machine.authority ?? fail('ca.key is missing')} ${values.node_name} ${values.address.split(',')[0]}`,
  'certificates/serve-kubelet': ({ machine, values }) => {
    machine.kubeletCertificate = values.pair;
  },
  'certificates/renew': ({ world, machine }) => {
    machine.certificatesExpire = world.cloud.clock.now() + YEAR;
  },
  'certificates/read-login': ({ machine }) => ({
    clusters: [{ cluster: { 'certificate-authority-data': machine.authority } }],
    users: [{ user: { 'client-certificate-data': 'Y2VydGlmaWNhdGU=', 'client-key-data': 'a2V5' } }],
  }),
};
