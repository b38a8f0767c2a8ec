// One command builds a cluster, and one removes it.
// Arguments: [--image NAME] [--controller-image NAME] [--kubernetes VERSION] [--file LAYER]...
import assert from 'node:assert/strict';
import { randomUUID, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { parse } from 'yaml';
import {
  apart,
  assertReady,
  Cluster,
  check,
  cleanUp,
  deployWeb,
  etcdctl,
  inventory,
  KUBERNETES,
  kubeNodes,
  log,
  Nodes,
  openstack,
  type Pod,
  readyPods,
  scenario,
  startProxy,
  until,
} from './support/index.js';
import { assertUpstreamRuntime } from './support/runtime.js';

const { values: flags } = parseArgs({
  options: {
    image: { type: 'string', default: 'debian-12' },
    'controller-image': { type: 'string' },
    kubernetes: { type: 'string', default: KUBERNETES },
    file: { type: 'string', short: 'f', multiple: true, default: [] },
  },
});

/** An emulated controller is too slow to keep a lease, and has no time for more pods. */
const ALONE = { extraArgs: { 'leader-elect': 'false' } };
const SPARING = {
  networkPolicy: false,
  metricsServer: false,
  controlPlane: { controllerManager: ALONE, scheduler: ALONE },
};

/** An emulated API server may not answer `status` in time, which then says unknown. A node that is not Ready still fails. */
function nodesOnceSeen(cluster: Cluster): Promise<Nodes> {
  const look = async (): Promise<Nodes | undefined> => {
    const { nodes, findings } = await cluster.status();
    if (nodes.some(({ readiness }) => readiness !== 'unknown')) return new Nodes(cluster.name, nodes);
    log(`status could not see the nodes: ${JSON.stringify(findings)}`);
    return undefined;
  };
  return until('status to see the nodes', look, { seconds: 180 });
}

/** A server and a network that have the cluster's names and not its mark. */
async function plantDecoys(cluster: Cluster): Promise<void> {
  const server = `${cluster.name}-controller-0`;
  const network = (await cluster.plan()).changes.find(({ kind }) => kind === 'network')?.name;
  assert.ok(network, 'the plan names no network');
  const remove = async (): Promise<void> => {
    const { servers, networks } = await inventory('servers', 'networks');
    const commands = [
      ...servers.filter(({ name }) => name === server).map(({ id }) => `server delete --wait ${id}`),
      ...networks.filter(({ name }) => name === network).map(({ id }) => `network delete ${id}`),
    ];
    if (commands.length > 0) await openstack(...commands);
  };
  await remove();
  cleanUp(async () => {
    // Until the cluster is gone, these names are its own too.
    await cluster.sweep();
    await remove();
  });
  await openstack(
    `network create ${network}`,
    `subnet create --network ${network} --subnet-range 10.0.0.0/24 ${network}`,
    `server create --wait --image fake --flavor m1.small --network ${network} ${server}`,
  );
}

async function accepts(host: string, port: number): Promise<boolean> {
  const socket = connect({ host, port });
  return once(socket, 'connect', { signal: AbortSignal.timeout(5000) })
    .then(() => true)
    .catch(() => false)
    .finally(() => socket.destroy());
}

await scenario('create', async () => {
  const { image, kubernetes } = flags;
  const roles = { Controller: { image: flags['controller-image'] }, Compute: { count: 2 } };
  const isEmulated = (flags['controller-image'] ?? image).endsWith('-vm');
  const cluster = await Cluster.prepare('create', { image, kubernetes, roles, ...(isEmulated && SPARING) });
  cluster.layers = flags.file.map((file) => resolve(file));
  const inPod = (pod: Pod, script: string): Promise<string> =>
    cluster.kubectl(['exec', pod.metadata.name, '--', 'sh', '-ec', script]);

  await check("decoys take the cluster's names", () => plantDecoys(cluster));
  const before = await inventory();

  await check('apply builds one controller and two workers', () => cluster.apply());

  await check('all are Ready, says the printed kubeconfig from outside', async () => {
    await assertReady(cluster, 'controller-0', 'novacompute-0', 'novacompute-1');
    for (const { status } of await kubeNodes(cluster)) assert.equal(status.nodeInfo.kubeletVersion, `v${kubernetes}`);
  });
  const api = new URL(parse(readFileSync(cluster.kubeconfig, 'utf8')).clusters[0].cluster.server);
  const nodes = await (isEmulated ? nodesOnceSeen(cluster) : cluster.nodes());
  const controller = nodes.get('controller-0');
  const worker = nodes.get('novacompute-0');

  await check('the kubeconfig goes through a floating IP of the project', async () => {
    const addresses = await openstack('floating ip list -f value');
    assert.ok(addresses.split(/\s/).includes(api.hostname), `${api.hostname} is not among:\n${addresses}`);
  });

  await check('status and ssh reach every node', async () => {
    assert.equal(nodes.all.filter(({ ready }) => ready).length, 3);
    for (const { hostname } of [controller, worker]) {
      assert.equal((await cluster.run(['ssh', hostname, '--', 'hostname'])).stdout.trim(), hostname);
    }
  });

  await check('pods on different nodes reach each other, resolve a Service and move 20 MiB', async () => {
    const [one, other] = await deployWeb(cluster, 'web', 2, apart('web'));
    assert.ok(one && other && one.spec.nodeName !== other.spec.nodeName);
    for (const [client, server] of [
      [one, other],
      [other, one],
    ] as const) {
      const sum = await inPod(server, 'head -c 20971520 /dev/urandom >/tmp/big; sha256sum </tmp/big');
      assert.equal(await inPod(client, `timeout 60 wget -qO- http://${server.status.podIP}:8080/big | sha256sum`), sum);
    }
    const ask = (): Promise<string> => inPod(one, 'timeout 5 wget -qO- http://web.default.svc.cluster.local/');
    assert.match(await until('the Service to answer', ask, { seconds: 30 }), /^web-/);
  });

  await check("every node runs upstream's runtime, keeps reserves, and gives pods room for files", async () => {
    await assertUpstreamRuntime(cluster, nodes);
    const [pod] = await readyPods(cluster, 'web', 2);
    assert.ok(pod);
    const hardLimit = Number(
      await worker.exec('sed -n "s/^Max open files *[0-9]* *\\([0-9]*\\).*/\\1/p" /proc/1/limits'),
    );
    assert.equal(Number(await inPod(pod, 'ulimit -n')), Math.min(hardLimit, 1048576));
    assert.equal(Number(await worker.exec('cat /proc/sys/fs/inotify/max_user_instances')), 8192);
    assert.doesNotMatch(await worker.exec('journalctl --unit kubelet --no-pager'), /Unable to read config path/);
  });

  await check('no file on a worker holds the cloud credential, and CSI registers there all the same', async () => {
    const holders = "grep -rlsE '^application-credential-secret *=' /var/lib/kubelet/pods /etc || true";
    const drivers = ['get', 'csinode', worker.hostname, '-o', 'jsonpath={.spec.drivers[*].name}'];
    await until('CSI to register', async () => (await cluster.kubectl(drivers)).includes('cinder'), { seconds: 120 });
    assert.notEqual((await controller.exec(holders)).trim(), '');
    for (const node of nodes.workers) assert.equal((await node.exec(holders)).trim(), '');
  });

  await check('CoreDNS runs on two nodes', async () => {
    const where = ['-n', 'kube-system', 'get', 'pods', '-l', 'k8s-app=kube-dns', '-o', 'jsonpath={..nodeName}'];
    assert.equal(new Set((await cluster.kubectl(where)).trim().split(' ')).size, 2);
  });

  await check('etcd and kubelet ports are closed from outside', async () => {
    const closed = [2379, 2380, 10250];
    const listening = await controller.exec('ss -Hltn');
    for (const port of closed) assert.match(listening, new RegExp(`:${port} `));
    assert.ok(controller.publicAddress, 'the controller has no floating IP');
    const open = await Promise.all(
      [controller.publicAddress, api.hostname].map((host) =>
        Promise.all([6443, ...closed].map((port) => accepts(host, port))),
      ),
    );
    for (const answers of open) assert.deepEqual(answers, [true, false, false, false]);
    for (const { publicAddress } of nodes.workers) assert.equal(publicAddress, undefined);
  });

  await check('a Secret is encrypted in etcd', async () => {
    const value = randomUUID();
    await cluster.kubectl(['create', 'secret', 'generic', 'probe', `--from-literal=value=${value}`]);
    const stored = await etcdctl(cluster, controller.hostname, 'get', '/registry/secrets/default/probe');
    assert.match(stored, /k8s:enc:/);
    assert.ok(!stored.includes(value), 'etcd holds the plain text');
  });

  // Only the rule is read. Nothing is sent to that address.
  await check('every node has the rule that keeps pods from the metadata address', async () => {
    for (const node of nodes.all) {
      assert.match(await node.exec('nft list table inet overkube'), /daddr .*169\.254\.169\.254.* (drop|reject)/);
    }
  });

  const assertNoJoinToken = async (): Promise<void> => {
    const selector = '--field-selector=type=bootstrap.kubernetes.io/token';
    assert.equal(await cluster.kubectl(['-n', 'kube-system', 'get', 'secrets', selector, '-o', 'name']), '');
  };
  await check('no join token outlives the apply', assertNoJoinToken);

  await check('kubeconfig --lifetime gives one that works and expires', async () => {
    const path = join(cluster.directory, 'short.kubeconfig');
    await cluster.saveKubeconfig(path, '--lifetime', '1h');
    await cluster.kubectl(['get', 'nodes'], { env: { KUBECONFIG: path } });
    const { user } = parse(readFileSync(path, 'utf8')).users[0];
    const { validTo } = new X509Certificate(Buffer.from(user['client-certificate-data'], 'base64'));
    const minutes = (Date.parse(validTo) - Date.now()) / 60_000;
    assert.ok(minutes > 50 && minutes <= 60, `it expires in ${minutes} minutes`);
  });

  await check('kubeconfig --merge writes where kubectl looks', async () => {
    await cluster.run(['kubeconfig', '--merge']);
    await cluster.kubectl(['get', 'nodes'], { env: { HOME: cluster.home, KUBECONFIG: undefined } });
  });

  await check('a second apply, from an empty home, reports no change and sends no write', async () => {
    cluster.moveToEmptyHome();
    const proxy = await startProxy();
    const { stdout } = await cluster.run(['apply', '--yes', '--json'], { env: proxy.env });
    const lines = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.deepEqual(lines.find(({ type }) => type === 'plan').plan.changes, []);
    assert.equal(lines.find(({ type }) => type === 'result').changed, false);
    assert.ok(
      proxy.requests.some(({ url }) => url.pathname.includes('/servers')),
      'the proxy was not used',
    );
    assert.deepEqual(
      proxy.requests.filter(({ write }) => write).map(({ method, url }) => `${method} ${url}`),
      [],
    );
  });

  await check('a worker added to the file joins', async () => {
    await cluster.apply({ roles: { Compute: { count: 3 } } });
    await assertReady(cluster, 'controller-0', 'novacompute-0', 'novacompute-1', 'novacompute-2');
    await assertNoJoinToken();
  });

  await check('after destroy, the official client lists what it listed before, decoys included', async () => {
    await cluster.destroy();
    assert.deepEqual(await inventory(), before);
  });
});
