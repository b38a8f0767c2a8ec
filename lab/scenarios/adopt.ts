// Three controllers and a worker that plain kubeadm built are adopted, upgraded and grown, and lose a node.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { buildWithKubeadm, oldName, POD_RANGE, SERVICE_RANGE } from './adopt/plain-kubeadm.js';
import { linesAskedFor, nodeStates, STORED_SECRET, TRACES } from './adopt/witness.js';
import {
  apart,
  assertVersion,
  Cluster,
  check,
  event,
  KUBERNETES,
  kubeNodes,
  OLDER,
  onNode,
  readSecret,
  scenario,
  secret,
  startTraffic,
  untilPodsSettle,
  webPod,
} from './support/index.js';
import { API_ADDRESS, hostKey, type Machine, NO_LOGIN, PlainSite } from './support/plain-site.js';

await scenario('adopt', async () => {
  const unset = {
    kubernetes: undefined,
    image: undefined,
    flavor: undefined,
    cloudProvider: undefined,
    api: undefined,
  };
  const cluster = await Cluster.describe('adopt', unset);
  const knownHostsFile = join(cluster.directory, 'known_hosts');
  const each = (script: string): Promise<string[]> => Promise.all(old.map(({ serverId }) => onNode(serverId, script)));
  const uids = async (): Promise<string[]> => (await kubeNodes(cluster)).map(({ metadata }) => metadata.uid);
  const podNetwork = (): Promise<string> =>
    cluster.kubectl(['-n', 'kube-flannel', 'get', 'ds', '-o', 'jsonpath={.items[*].metadata.uid} {..generation}']);
  const run = (...args: string[]): Promise<unknown> => cluster.run([...args, '--yes'], NO_LOGIN);

  const { old, spare, publicAddress } = await check('plain kubeadm builds three controllers and a worker', async () => {
    const site = await PlainSite.make('adopt-site', `${cluster.key}.pub`);
    const machines = await site.addMachines(3, 2);
    const keys = await Promise.all(machines.map(hostKey));
    writeFileSync(knownHostsFile, machines.map(({ host }, at) => `${host.address} ${keys[at]}\n`).join(''));
    const old = machines.slice(0, 4);
    // All that follows asks Kubernetes with this kubeconfig.
    writeFileSync(cluster.kubeconfig, await buildWithKubeadm(old, OLDER, site.publicAddress));
    return { old, spare: machines[4] as Machine, publicAddress: site.publicAddress };
  });

  const noRequestFailed = await check('it gets a pod network, a Secret, and a Service under load', async () => {
    const flannel = await Cluster.describe('flannel', { kubernetes: OLDER, network: { podCidr: POD_RANGE } });
    const { stdout } = await flannel.run(['render', 'addons'], { show: 'stderr' });
    const objects = parseAllDocuments(stdout).map((document) => document.toJS());
    await cluster.create(...objects.filter(({ metadata }) => metadata.name.includes('flannel')), secret('old', 'kept'));
    const { serverId } = old[0] as Machine;
    return startTraffic(cluster, { serverId, exec: (script) => onNode(serverId, script) }, apart('web'));
  });
  const before = {
    uids: await uids(),
    network: await podNetwork(),
    keys: await each('sha256sum </etc/kubernetes/pki/ca.crt'),
  };

  await check('import fills hosts from an inventory', async () => {
    const line = (machine: Machine): string =>
      `${oldName(machine)} ansible_host=${machine.host.address} ip=${machine.host.internalAddress}`;
    const groups = ['[kube_control_plane]', ...old.slice(0, 3).map(line), '[kube_node]', ...old.slice(3).map(line)];
    writeFileSync(join(cluster.directory, 'inventory.ini'), `${groups.join('\n')}\n`);
    const { hosts } = parse((await cluster.run(['import', '-f', 'inventory.ini'], { show: 'stderr' })).stdout);
    assert.equal(hosts.length, 4);
    cluster.edit({
      hosts: hosts.map((host: object, at: number) => ({ ...host, viaController: at === 3 })),
      ssh: { knownHostsFile },
      api: { publicAddress },
      metricsServer: false,
      snapshots: { store: 'none' },
    });
  });

  await check('adopt names what stands in the way and what the file must say, and writes nothing', async () => {
    const worker = (script: string): Promise<string> => onNode((old[3] as Machine).serverId, script);
    await cluster.create({ apiVersion: 'v1', kind: 'Pod', ...webPod('bare'), metadata: { name: 'bare' } });
    await worker(`sed -i 's/max_concurrent_downloads = 3/max_concurrent_downloads = 9/' /etc/containerd/config.toml`);
    const says = [
      /Found Kubernetes 1\.33/,
      /default\/bare/,
      /On old-node1, containerd has .*\s*.*max_concurrent_downloads/,
    ];
    const { stderr } = await cluster.refuses(['adopt', '--yes'], says, NO_LOGIN);
    assert.deepEqual(await each(TRACES), ['', '', '', '']);
    const asked = linesAskedFor(stderr);
    assert.deepEqual(asked, {
      kubernetes: OLDER,
      cni: 'existing',
      network: { podCidr: POD_RANGE, serviceCidr: SERVICE_RANGE },
      api: { address: API_ADDRESS, extraNames: ['api.old.test'] },
      roles: { Controller: { taints: [] } },
      controlPlane: { apiServer: { extraArgs: { 'event-ttl': '3h' } } },
      kubelet: { maxPods: 90 },
    });
    cluster.edit(asked);
    await worker(`sed -i 's/max_concurrent_downloads = 9/max_concurrent_downloads = 3/' /etc/containerd/config.toml`);
    await cluster.kubectl(['delete', 'pod', 'bare', '--now']);
  });

  await check('adopt is killed half way through a controller, and apply and destroy then refuse', async () => {
    const running = cluster.start(['adopt', '--yes', '--json'], NO_LOGIN);
    await running.line(
      event((one) => one.type === 'task' && one.code === 'convert-node' && one.node === 'old-master2'),
    );
    await new Promise((resolve) => setTimeout(resolve, 4000));
    await running.kill();
    for (const command of ['apply', 'destroy'])
      await cluster.refuses([command, '--yes'], [/adoption has not ended/], NO_LOGIN);
  });

  await check(
    'adopt carries on, and keeps the authority, the Nodes, the pod network and its own settings',
    async () => {
      await run('adopt');
      assert.deepEqual(
        await nodeStates(cluster),
        old.map((machine) => `${oldName(machine)} true`),
      );
      assert.deepEqual(
        { uids: await uids(), network: await podNetwork(), keys: await each('sha256sum </etc/kubernetes/pki/ca.crt') },
        before,
      );
      const programs = await each(
        'for name in kubelet containerd; do readlink /proc/$(systemctl show -P MainPID $name)/exe; done',
      );
      for (const paths of programs) assert.match(paths, /^(\/usr\/local\/lib\/overkube\/.*\n){2}$/);
      assert.match(
        await onNode((old[2] as Machine).serverId, 'pgrep -af kube-apiserver'),
        /--audit-log-path=.*--event-ttl=3h/,
      );
      assert.equal(await cluster.kubectl(['get', 'nodes', '-o', 'jsonpath={..capacity.pods}']), '90 90 90 90');
      assert.equal(await readSecret(cluster, 'old'), 'kept');
      assert.match(await onNode((old[0] as Machine).serverId, STORED_SECRET), /^k8s:enc:secretbox/);
      await noRequestFailed();
    },
  );

  await check('nothing is left to plan or to adopt, status is healthy, and a backup can be taken', async () => {
    assert.deepEqual((await cluster.plan()).changes, []);
    assert.match((await cluster.run(['adopt', '--yes'], NO_LOGIN)).output, /overkube's already/);
    await untilPodsSettle(cluster);
    const { healthy, findings } = await cluster.status();
    assert.ok(healthy, JSON.stringify(findings));
    await cluster.run(['backup'], NO_LOGIN);
  });

  const listed: object[] = parse(readFileSync(cluster.file, 'utf8')).hosts;

  await check('it is upgraded', async () => {
    cluster.edit({ kubernetes: KUBERNETES });
    await run('apply');
    await assertVersion(cluster, KUBERNETES);
    await noRequestFailed();
  });

  await check('a new worker joins, and the old one is removed', async () => {
    cluster.edit({ hosts: [...listed, spare.host] });
    await run('apply');
    cluster.edit({ hosts: [...listed.slice(0, 3), spare.host] });
    await run('apply');
    assert.deepEqual(
      await nodeStates(cluster),
      ['adopt-novacompute-1', ...old.slice(0, 3).map(oldName)].map((name) => `${name} true`),
    );
    assert.deepEqual((await cluster.plan()).changes, []);
    await noRequestFailed();
  });
});
