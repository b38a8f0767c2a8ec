// The steps that concern one machine alone.
import { randomBytes } from 'node:crypto';
import { bootIdOf, fail, type Handler, payloadFor, register, YEAR } from './world.js';

const REBOOT_SECONDS = 20;

const versionIn = (script: string) => /overkube\/kubernetes-([\d.]+)/.exec(script)[1];
const packagesLocked = ({ cloud }, machine) => cloud.clock.now() < (machine.packagesLockedUntil ?? 0);

const authorize: Handler = ({ machine, script }) => {
  machine.authorizedKeys = payloadFor(script, 'authorized_keys')?.trim().split('\n') ?? machine.authorizedKeys;
};

function restartKubelet(world, machine) {
  if (machine.running.has('kubelet')) register(world, machine);
}

export const SYSTEM_STEPS: Record<string, Handler> = {
  'inspect the system': ({ machine }) => ({
    ...{ cpus: 2, memoryMiB: 4096, cgroupVersion: 2, mtu: 1450 },
    ...machine.system,
    hasKubelet: machine.running.has('kubelet'),
  }),
  'make a host key': ({ machine }) => {
    machine.lastingKey ??= `ssh-ed25519 ${randomBytes(51).toString('base64')}`;
    return machine.lastingKey;
  },
  'switch the host key': ({ machine }) => {
    machine.hostKey = machine.lastingKey;
  },
  'read the authorized keys': ({ machine }) => `${machine.authorizedKeys.join('\n')}\n`,
  'write the authorized keys|apply the settings': authorize,
  'look at the package manager': ({ world, machine }) => (packagesLocked(world, machine) ? 'unattended-upgr\n' : ''),
  'install containerd and Kubernetes': (call) => {
    const { world, machine, script } = call;
    if (packagesLocked(world, machine)) fail('E: Could not get lock /var/lib/dpkg/lock-frontend');
    machine.kubelet = versionIn(script);
    machine.providerId = /providerID: "?([\w:/-]+)/.exec(payloadFor(script, '10-machine.conf'))?.[1];
    authorize(call);
  },
  'pull the images|download Kubernetes': () => '',
  'update the packages': ({ world, machine, script }) => {
    const [, digest] = /overkube\/updates\/(\w+)/.exec(script);
    if (machine.updates.includes(digest)) return;
    if (packagesLocked(world, machine)) fail('E: Could not get lock /var/lib/dpkg/lock-frontend');
    machine.updates.push(digest);
    machine.needsReboot = true;
  },
  'ask whether to reboot': ({ machine }) => (machine.needsReboot ? 'yes\n' : ''),
  'read the boot id': ({ machine }) => bootIdOf(machine),
  reboot: ({ world, machine, script }) => {
    if (!script.includes(bootIdOf(machine))) return;
    const downUntil = world.cloud.clock.now() + REBOOT_SECONDS * 1000;
    Object.assign(machine, { boots: machine.boots + 1, needsReboot: false, downUntil });
    if (machine.peers) machine.running.add('keepalived');
    restartKubelet(world, machine);
  },
  'upgrade the kubelet': ({ world, machine, script }) => {
    const version = versionIn(script);
    const behind = world.state.cluster.etcd.some(
      (one) => world.state.machines.get(one.machine).controlPlane !== version,
    );
    if (behind) fail('the kubelet would be newer than an API server');
    machine.kubelet = version;
    restartKubelet(world, machine);
  },
  'restart the kubelet': ({ world, machine }) => restartKubelet(world, machine),
  'set up the virtual IP': ({ machine, script }) => {
    machine.peers = /unicast_peer \{([^}]*)/.exec(payloadFor(script, 'keepalived.conf'))?.[1].match(/\S+/g) ?? [];
    machine.running.add('keepalived');
  },
  'hand over the virtual IP': ({ machine }) => void machine.running.delete('keepalived'),
  'read the certificates': ({ machine }) => {
    const entry = (name, time) => [{ name, expirationDate: new Date(time).toISOString() }];
    return {
      certificates: entry('apiserver', machine.certificatesExpire),
      certificateAuthorities: entry('ca', machine.certificatesExpire + 9 * YEAR),
    };
  },
  'renew the certificates': ({ world, machine }) => {
    machine.certificatesExpire = world.cloud.clock.now() + YEAR;
  },
  'read the credentials': ({ machine }) => ({
    clusters: [{ cluster: { 'certificate-authority-data': machine.authority } }],
    users: [{ user: { 'client-certificate-data': 'Y2VydGlmaWNhdGU=', 'client-key-data': 'a2V5' } }],
  }),
  'read the (cloud-init|kubelet) log': ({ machine, words }) => `${words[0]} on ${machine.name}\n`,
};
