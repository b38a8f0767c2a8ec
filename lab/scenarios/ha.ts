// One controller grows to three, survives the loss of any, and shrinks back. One kubeconfig serves throughout.
import assert from 'node:assert/strict';
import {
  assertReady,
  Cluster,
  check,
  etcdctl,
  inventory,
  type LiveNode,
  log,
  openstack,
  scenario,
  until,
  WITHOUT_CSI,
} from './support/index.js';

const MANIFESTS = '/etc/kubernetes/manifests';
const FAILOVER_SECONDS = 30;

/** The one controller that has the endpoint's address. */
async function holderAmong(controllers: LiveNode[]): Promise<LiveNode> {
  const holders: LiveNode[] = [];
  for (const node of controllers) {
    const [, endpoint] =
      /server: https:\/\/([\d.]+):/.exec(await node.exec('grep server: /etc/kubernetes/admin.conf')) ?? [];
    if ((await node.exec('ip -4 -o address')).includes(` ${endpoint}/`)) holders.push(node);
  }
  assert.ok(holders[0] && holders.length === 1, `${holders.length} controllers hold the endpoint`);
  log(`${holders[0].hostname} holds the endpoint`);
  return holders[0];
}

/** From now, the API takes a write within the limit. */
async function assertFailover(cluster: Cluster): Promise<void> {
  const start = performance.now();
  const write = (): Promise<string> =>
    cluster.kubectl(['--request-timeout=4s', 'create', 'configmap', `probe-${Date.now()}`]);
  await until('the API to take a write', write, { seconds: FAILOVER_SECONDS, every: 0.5 });
  const seconds = (performance.now() - start) / 1000;
  log(`the API took a write after ${seconds.toFixed(1)} s`);
  assert.ok(seconds <= FAILOVER_SECONDS);
}

/** Kubernetes, etcd and Nova agree on the controllers, and there are this many. */
async function assertControllers(cluster: Cluster, count: number): Promise<LiveNode[]> {
  const { controllers } = await cluster.nodes();
  const names = controllers.map(({ hostname }) => hostname).sort();
  assert.ok(names[0] && names.length === count, `the controllers are ${names}`);
  await assertReady(cluster, ...names.map((name) => name.slice(cluster.name.length + 1)));
  const listing = await etcdctl(cluster, names[0], 'member', 'list', '-w', 'json');
  const members: { name: string; isLearner?: boolean }[] = JSON.parse(listing).members;
  assert.deepEqual(members.map(({ name, isLearner }) => (isLearner ? `${name} (learner)` : name)).sort(), names);
  await etcdctl(cluster, names[0], 'endpoint', 'health', '--cluster');
  const servers = (await inventory('servers')).servers.map(({ name }) => name);
  assert.deepEqual(servers.filter((name) => name.startsWith(`${cluster.name}-controller-`)).sort(), names);
  return controllers;
}

await scenario('ha', async () => {
  const cluster = await Cluster.prepare('ha', { ...WITHOUT_CSI, roles: { Compute: { count: 0 } } });

  await check('apply builds one controller', async () => {
    await cluster.apply();
    await assertReady(cluster, 'controller-0');
  });

  const controllers = await check('it grows to three', async () => {
    await cluster.apply({ roles: { Controller: { count: 3 } } });
    return assertControllers(cluster, 3);
  });

  await check(`after a power cut of the endpoint's holder, the API is back within ${FAILOVER_SECONDS} s`, async () => {
    const holder = await holderAmong(controllers);
    const isOff = (): Promise<boolean> =>
      holder.exec('true').then(
        () => false,
        () => true,
      );
    await Promise.all([
      openstack(`server stop ${holder.serverId}`),
      until('the power to go', isOff, { every: 0.5 }).then(() => assertFailover(cluster)),
    ]);
  });

  await check('apply starts it again', async () => {
    await cluster.apply();
    await assertControllers(cluster, 3);
  });

  const ailing = await check(`with only the next holder's API server stopped, the same`, async () => {
    const holder = await holderAmong(controllers);
    await holder.exec(`pid=$(pidof kube-apiserver); mv ${MANIFESTS}/kube-apiserver.yaml /root; kill -9 $pid`);
    await assertFailover(cluster);
    assert.notEqual((await holderAmong(controllers)).hostname, holder.hostname);
    return holder;
  });

  await check('a plan that would leave only a dead etcd member is refused', async () => {
    await ailing.exec(`mv ${MANIFESTS}/etcd.yaml /root`);
    await until('etcd to stop', async () => !(await ailing.exec('pidof etcd || true')).trim());
    const healthy = controllers.filter((node) => node !== ailing).map(({ hostname }) => hostname);
    cluster.edit({ roles: { Controller: { count: 1, removalPolicies: [{ resource_list: healthy }] } } });
    await cluster.refuses(['plan'], [/quorum/i]);
    await cluster.refuses(['apply', '--yes'], [/quorum/i]);
    cluster.edit({ roles: { Controller: { count: 3, removalPolicies: undefined } } });
    await ailing.exec(`mv /root/etcd.yaml /root/kube-apiserver.yaml ${MANIFESTS}`);
    await until('the cluster to be healthy', async () => (await cluster.status()).healthy, { seconds: 240, every: 10 });
  });

  await check('node replace replaces controller 0, and etcd ends with exactly three members', async () => {
    const [first, ...others] = controllers.toSorted((a, b) => a.index - b.index);
    assert.ok(first);
    await cluster.run(['node', 'replace', first.hostname, '--yes']);
    const ids = (await assertControllers(cluster, 3)).map(({ serverId }) => serverId);
    assert.deepEqual(
      [first, ...others].map(({ serverId }) => ids.includes(serverId)),
      [false, true, true],
    );
  });

  await check('it shrinks back to one', async () => {
    await cluster.apply({ roles: { Controller: { count: 1 } } });
    await assertControllers(cluster, 1);
  });
});
