// Three controllers and a worker on machines that somebody else made, with no login to the cloud.
// Arguments: [--kubernetes VERSION]
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import {
  assertReady,
  Cluster,
  check,
  deployWeb,
  etcdctl,
  isPoweredOn,
  KUBERNETES,
  onNode,
  openstack,
  scenario,
  until,
} from './support/index.js';
import { API_ADDRESS, hostKey, type Machine, NO_LOGIN, PlainSite } from './support/plain-site.js';

const { values: flags } = parseArgs({ options: { kubernetes: { type: 'string', default: KUBERNETES } } });

const TRACES = `ls -d /etc/kubernetes/* /var/lib/etcd /var/lib/overkube-cluster 2>/dev/null || true
  systemctl is-active kubelet keepalived | grep -x active || true`;

await scenario('hosts', async () => {
  const cluster = await Cluster.describe('hosts', { kubernetes: flags.kubernetes, cloudProvider: undefined });
  const knownHostsFile = join(cluster.directory, 'known_hosts');
  const trust = (keys: string[]): void =>
    writeFileSync(knownHostsFile, all.map(({ host }, at) => `${host.address} ${keys[at]}\n`).join(''));
  const traces = (machines: Machine[]): Promise<string[]> =>
    Promise.all(machines.map(({ serverId }) => onNode(serverId, TRACES)));

  /** Afterwards Kubernetes and etcd have exactly these, and nothing is left to do. */
  const applyTo = async (machines: Machine[]): Promise<void> => {
    cluster.edit({ hosts: machines.map(({ host }) => host) });
    await cluster.run(['apply', '--yes'], NO_LOGIN);
    await assertReady(cluster, ...machines.map(({ node }) => node));
    const voters = machines.filter(({ host }) => host.role === 'Controller').map(({ node }) => `hosts-${node}`);
    const listing = await etcdctl(cluster, String(voters[0]), 'member', 'list', '-w', 'json');
    const members: { name: string; isLearner?: boolean }[] = JSON.parse(listing).members;
    assert.deepEqual(members.map(({ name, isLearner }) => (isLearner ? `${name} (learner)` : name)).sort(), voters);
    cluster.moveToEmptyHome();
    assert.deepEqual((await cluster.plan()).changes, []);
  };

  const all = await check('the official client makes four machines and an address to share', async () => {
    const site = await PlainSite.make('hosts-site', `${cluster.key}.pub`);
    const { publicAddress } = site;
    const machines = await site.addMachines(3, 1);
    const hosts = machines.map(({ host }) => host);
    cluster.edit({ hosts, ssh: { knownHostsFile }, api: { address: API_ADDRESS, publicAddress } });
    return machines;
  });
  const without = (gone: Machine): Machine[] => all.filter((machine) => machine !== gone);
  const keys = await Promise.all(all.map(hostKey));

  await check('with one wrong line in known_hosts, apply names the host and writes to none', async () => {
    trust(keys.with(2, String(keys[0])));
    await cluster.refuses(['apply', '--yes'], [/host key/i, /controller-2/], NO_LOGIN);
    assert.deepEqual(await traces(all), ['', '', '', '']);
    trust(keys);
  });

  await check('apply builds three controllers, and a worker that is reached through them', () => applyTo(all));

  await check('a pod resolves and reaches a Service', async () => {
    await deployWeb(cluster, 'web', 1);
    const ask = ['exec', 'deploy/web', '--', 'timeout', '5', 'wget', '-qO-', 'http://web.default.svc.cluster.local/'];
    assert.match(await until('the Service to answer', () => cluster.kubectl(ask), { seconds: 30 }), /^web-/);
  });

  await check('the first controller is reset when it leaves the list, and joins when it is back', async () => {
    const [first] = all;
    assert.ok(first);
    await applyTo(without(first));
    assert.deepEqual(await traces([first]), ['']);
    await applyTo(all);
  });

  const dead = await check("after a power cut of the address's holder, the API takes a write", async () => {
    const addresses = await Promise.all(all.map(({ serverId }) => onNode(serverId, 'ip -4 -o address')));
    const [holder, ...others] = all.filter((_, at) => addresses[at]?.includes(` ${API_ADDRESS}/`));
    assert.ok(holder && others.length === 0, 'not exactly one host holds the address');
    await openstack(`server stop ${holder.serverId}`);
    await until('the power to go', async () => !(await isPoweredOn(holder.serverId)));
    const write = (): Promise<string> =>
      cluster.kubectl(['--request-timeout=4s', 'create', 'configmap', `probe-${Date.now()}`]);
    await until('the API to take a write', write, { seconds: 60 });
    return holder;
  });

  await check('status names it, and taking it off the list takes it out of Kubernetes and etcd', async () => {
    const named = async (): Promise<boolean> => {
      const { healthy, nodes } = await cluster.status();
      return !healthy && nodes.some(({ hostname, ready }) => hostname === `hosts-${dead.node}` && ready === false);
    };
    await until('status to name it', named, { seconds: 180, every: 15 });
    await applyTo(without(dead));
  });

  await check('destroy resets the other hosts', async () => {
    await cluster.run(['destroy', '--yes'], NO_LOGIN);
    assert.deepEqual(await traces(without(dead)), ['', '', '']);
  });
});
