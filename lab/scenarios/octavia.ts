// Octavia in front of the API and of a Service, a volume for a claim, and a destroy with the cluster's API dead.
import assert from 'node:assert/strict';
import {
  added,
  assertReady,
  Cluster,
  check,
  cleanUp,
  deployWeb,
  inventory,
  lab,
  log,
  openstack,
  openstackJson,
  scenario,
  until,
  webPod,
} from './support/index.js';

const FAILOVER_SECONDS = 60;
const WRITES_IN_A_ROW = 6;

type Service = { status: { loadBalancer: { ingress?: { ip: string }[] } } };

/** Enough writes to pass through every member that the balancer still sends to. */
async function takesWrites(cluster: Cluster): Promise<true> {
  for (let count = 0; count < WRITES_IN_A_ROW; count++) {
    await cluster.kubectl(['--request-timeout=5s', 'create', 'configmap', `probe-${Date.now()}`]);
  }
  return true;
}

async function claimVolume(cluster: Cluster): Promise<string> {
  const request = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
  await cluster.create(
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' }, spec: request },
    // The default class makes a volume only once a pod needs it.
    { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'user' }, spec: webPod('user', { volumes }).spec },
  );
  const handle = ['get', 'persistentvolumes', '-o', 'jsonpath={.items[*].spec.csi.volumeHandle}'];
  return until('the claim to get a volume', () => cluster.kubectl(handle), { seconds: 240, every: 4 });
}

await scenario('octavia', async () => {
  const roles = { Controller: { count: 3 }, Compute: { count: 1 } };
  const cluster = await Cluster.prepare('octavia', { roles, api: { endpoint: undefined } });
  const start = await inventory();

  const nodes = await check('the API of three controllers is behind a balancer, without being asked for', async () => {
    await cluster.apply();
    await assertReady(cluster, 'controller-0', 'controller-1', 'controller-2', 'novacompute-0');
    assert.equal(added(start, await inventory('balancers')).balancers.length, 1);
    assert.deepEqual((await cluster.plan()).changes, []);
    return cluster.nodes();
  });

  const serviceBalancer = await check('a LoadBalancer Service answers on its floating IP', async () => {
    const [pod] = await deployWeb(cluster, 'web', 1);
    await cluster.kubectl(['patch', 'service', 'web', '-p', '{"spec":{"type":"LoadBalancer"}}']);
    const ingress = async (): Promise<string | undefined> =>
      (await cluster.get<Service>('service', 'web')).status.loadBalancer.ingress?.[0]?.ip;
    const address = await until('the Service to get an address', ingress, { seconds: 240, every: 4 });
    await openstack(`floating ip show ${address}`);
    const ask = async (): Promise<string> =>
      (await fetch(`http://${address}/`, { signal: AbortSignal.timeout(5000) })).text();
    assert.equal((await until('the Service to answer', ask)).trim(), pod?.metadata.name);
    const made = (await inventory('balancers')).balancers.find(({ name }) => name.startsWith('kube_service_octavia-'));
    assert.ok(made);
    return made.name;
  });

  const volume = await check('a claim makes a Cinder volume', async () => {
    const id = await claimVolume(cluster);
    const [shown] = await openstackJson<{ size: number }>(`volume show ${id}`);
    assert.equal(shown?.size, 1);
    return id;
  });

  await check('the API survives the loss of a controller', async () => {
    const lost = nodes.get('controller-0');
    await openstack(`server stop ${lost.serverId}`);
    const isOff = (): Promise<boolean> =>
      lost.exec('true').then(
        () => false,
        () => true,
      );
    await until('the power to go', isOff, { every: 0.5 });
    const began = performance.now();
    await until('the API to take writes', () => takesWrites(cluster), { seconds: FAILOVER_SECONDS, every: 1 });
    log(`${WRITES_IN_A_ROW} writes in a row were done after ${((performance.now() - began) / 1000).toFixed(1)} s`);
  });

  const before = await check("another cluster's balancer, floating IP and volume stand beside them", async () => {
    const other = `${serviceBalancer.split('_')[2]}2`;
    const description = `Floating IP for Kubernetes external service default/web from cluster ${other}`;
    const own = await inventory();
    cleanUp(() => openstack('network delete octavia-other'));
    await openstack(
      'network create octavia-other',
      'subnet create octavia-other --network octavia-other --subnet-range 10.77.0.0/24',
    );
    const made = await openstackJson<{ id: string }>(
      `loadbalancer create --name kube_service_${other}_default_web --vip-subnet-id octavia-other --wait`,
      'floating ip create public',
      `volume create --size 1 --property cinder.csi.openstack.org/cluster=${other} pvc-other`,
    );
    const deletions = ['loadbalancer delete --cascade --wait', 'floating ip delete', 'volume delete'];
    cleanUp(() => openstack(...made.map(({ id }, at) => `${deletions[at]} ${id}`)));
    await lab(['openstack', 'floating', 'ip', 'set', '--description', description, made[1]?.id ?? '']);
    return added(own, await inventory());
  });

  /** The ids of what the project has gained, apart from the other cluster's things, which must all be there. */
  const leftOver = async (): Promise<string[]> => {
    const now = await inventory();
    assert.deepEqual(Object.values(added(now, before)).flat(), []);
    return Object.values(added(before, added(start, now))).flatMap((resources) => resources.map(({ id }) => id));
  };

  await check(
    "with the API dead, destroy removes the Service's balancer and address, and keeps the volume",
    async () => {
      await openstack(`server stop ${nodes.get('controller-1').serverId} ${nodes.get('controller-2').serverId}`);
      const isDead = (): Promise<boolean> =>
        cluster.kubectl(['--request-timeout=4s', 'get', 'nodes']).then(
          () => false,
          () => true,
        );
      await until('the API to die', isDead);
      assert.ok((await cluster.destroy()).output.includes(volume), 'destroy does not list the volume');
      assert.deepEqual(await leftOver(), [volume]);
    },
  );

  await check('--delete-volumes removes that too', async () => {
    await cluster.destroy('--delete-volumes');
    assert.deepEqual(await leftOver(), []);
  });
});
