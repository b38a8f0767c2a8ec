// A cluster that the real Kubespray made on lab nodes is adopted, upgraded and grown, and loses a worker and a controller.
// docs/lab.md says what it needs.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { parse } from 'yaml';
import { linesAskedFor, nodeStates, STORED_SECRET, TRACES } from './adopt/witness.js';
import {
  apart,
  assertVersion,
  Cluster,
  check,
  event,
  KUBERNETES,
  kubeNodes,
  onNode,
  openstackJson,
  readSecret,
  scenario,
  secret,
  startTraffic,
  until,
  untilPodsSettle,
} from './support/index.js';
import { hostKey, NO_LOGIN } from './support/plain-site.js';

const text = { type: 'string' } as const;
const { values } = parseArgs({ options: { inventory: text, key: text, address: text, spare: text } });
const given = (name: keyof typeof values): string => values[name] ?? assert.fail(`--${name} is missing`);

interface Listed {
  hostname: string;
  role: string;
  index: number;
  address: string;
  internalAddress: string;
}

interface Server {
  ID: string;
  Networks: Record<string, string[]>;
}

await scenario('kubespray', async () => {
  const unset = { kubernetes: undefined, image: undefined, flavor: undefined, cloudProvider: undefined };
  const cluster = await Cluster.describe('sprayed', { ...unset, api: undefined });
  const run = (...args: string[]): Promise<unknown> => cluster.run([...args, '--yes'], NO_LOGIN);
  const servers = (await openstackJson<Server[]>('server list')).flat();
  const addressesOf = ({ Networks }: Server): string[] => Object.values(Networks).flat();
  const serverAt = (address: string): Server =>
    servers.find((server) => addressesOf(server).includes(address)) ?? assert.fail(`no server has ${address}`);
  const on = ({ address }: Listed, script: string): Promise<string> => onNode(serverAt(address).ID, script);

  const imported = await cluster.run(['import', '-f', resolve(given('inventory'))], { show: 'stderr' });
  const old: Listed[] = parse(imported.stdout).hosts;
  const each = (script: string): Promise<string[]> => Promise.all(old.map((host) => on(host, script)));
  const [first, second, third, worker] = old;
  assert.ok(first && second && third && worker && old.length === 4, 'it takes three controllers and a worker');
  const spare: Listed = {
    ...{ hostname: 'spare', role: 'Compute', index: 1, address: given('spare') },
    internalAddress: addressesOf(serverAt(given('spare'))).find((one) => one !== given('spare')) ?? '',
  };

  const noRequestFailed = await check("Kubespray's cluster gets a Secret, and a Service under load", async () => {
    const knownHostsFile = join(cluster.directory, 'known_hosts');
    const line = async ({ address }: Listed): Promise<string> =>
      `${address} ${await hostKey({ serverId: serverAt(address).ID })}\n`;
    writeFileSync(knownHostsFile, (await Promise.all([...old, spare].map(line))).join(''));
    const ssh = { knownHostsFile, identityFile: resolve(given('key')) };
    cluster.edit({ hosts: old, ssh, metricsServer: false, snapshots: { store: 'none' } });
    // All that follows asks Kubernetes with this kubeconfig.
    const kubeconfig = await on(first, 'cat /etc/kubernetes/admin.conf');
    writeFileSync(cluster.kubeconfig, kubeconfig.replace(/(?<=server: https:\/\/)[^:]+/, first.address));
    assert.deepEqual((await each('systemctl is-active etcd || true')).slice(0, 3), Array(3).fill('active\n'));
    await cluster.create(secret('old', 'kept'));
    const from = { serverId: serverAt(first.address).ID, exec: (script: string) => on(first, script) };
    return startTraffic(cluster, from, apart('web'));
  });
  const identity = async (): Promise<unknown> => ({
    nodes: (await kubeNodes(cluster)).map(({ metadata }) => metadata.uid),
    daemons: await cluster.kubectl([
      '-n',
      'kube-system',
      'get',
      'ds/kube-flannel',
      '-o',
      'jsonpath={..uid} {..generation}',
    ]),
    authority: await each('sha256sum </etc/kubernetes/pki/ca.crt'),
  });
  const before = await identity();
  const resolves = async (hostname: string): Promise<void> => {
    const pod = ['run', `ask-${Date.now()}`, '--image=busybox:1.37', '--restart=Never', '--rm', '--attach', '--quiet'];
    const place = `--overrides=${JSON.stringify({ spec: { nodeName: hostname } })}`;
    const ask = (): Promise<string> =>
      cluster.kubectl([...pod, place, '--', 'timeout', '5', 'wget', '-qO-', 'http://web']);
    await until(`a pod on ${hostname} to reach the Service by its name`, ask);
  };

  await check('adopt asks for an address of all controllers and for the settings, and writes nothing', async () => {
    const refusal = await cluster.refuses(['adopt', '--yes'], [/proxies of their own/], NO_LOGIN);
    assert.deepEqual(await each(TRACES), ['', '', '', '']);
    cluster.edit(linesAskedFor(refusal.stderr));
  });

  await check('an address at which nothing answers stops it before any node changes', async () => {
    cluster.edit({ api: { address: given('address'), publicAddress: first.address } });
    await cluster.refuses(['adopt', '--yes'], [/No API server of this cluster answers/], NO_LOGIN);
    assert.deepEqual(await each('ls /etc/kubernetes/manifests/etcd.yaml 2>/dev/null || true'), ['', '', '', '']);
    cluster.edit({ api: { endpoint: 'virtual-ip' } });
  });

  await check('adopt is killed while one member of etcd moves into its pod', async () => {
    const running = cluster.start(['adopt', '--yes', '--json'], NO_LOGIN);
    await running.line(
      event((one) => one.type === 'task' && one.code === 'convert-node' && one.node === second.hostname),
    );
    const hasPod = (): Promise<string> => on(second, 'ls /etc/kubernetes/manifests/etcd.yaml');
    await until("etcd's manifest", hasPod, { seconds: 300, every: 0.5 });
    await running.kill();
  });

  await check('adopt carries on, and keeps the authority, the Nodes, the pod network and DNS', async () => {
    await run('adopt');
    assert.deepEqual(await nodeStates(cluster), old.map(({ hostname }) => `${hostname} true`).sort());
    assert.deepEqual(await identity(), before);
    const etcd = await each('systemctl is-enabled etcd 2>/dev/null || true; systemctl is-active etcd || true');
    assert.deepEqual(etcd.slice(0, 3), Array(3).fill('disabled\ninactive\n'));
    assert.match(await on(worker, 'cat /etc/kubernetes/kubelet.conf'), new RegExp(`https://${given('address')}:6443`));
    assert.equal(await readSecret(cluster, 'old'), 'kept');
    assert.match(await on(first, STORED_SECRET), /^k8s:enc:secretbox/);
    await resolves(worker.hostname);
    await noRequestFailed();
  });

  await check('nothing is left to plan, status is healthy, and a backup can be taken', async () => {
    assert.deepEqual((await cluster.plan()).changes, []);
    await untilPodsSettle(cluster);
    const { healthy, findings } = await cluster.status();
    assert.ok(healthy, JSON.stringify(findings));
    await cluster.run(['backup'], NO_LOGIN);
  });

  await check('a new worker joins, and the old one is removed', async () => {
    cluster.edit({ hosts: [...old, spare] });
    await run('apply');
    await resolves(spare.hostname);
    cluster.edit({ hosts: [first, second, third, spare] });
    await run('apply');
    await noRequestFailed();
  });

  await check('it is upgraded', async () => {
    cluster.edit({ kubernetes: KUBERNETES });
    await run('apply');
    await assertVersion(cluster, KUBERNETES);
    await resolves(spare.hostname);
    await noRequestFailed();
  });

  await check("a controller is removed, with etcd's keys, and the old worker's machine takes its place", async () => {
    cluster.edit({ hosts: [first, second, spare] });
    await run('apply');
    assert.equal(await on(third, 'find /etc/ssl/etcd /etc/kubernetes -name "*key*" 2>/dev/null || true'), '');
    const hosts = [first, second, { ...worker, role: 'Controller', index: 3 }, spare];
    cluster.edit({ hosts });
    await run('apply');
    assert.deepEqual(await nodeStates(cluster), hosts.map(({ hostname }) => `${hostname} true`).sort());
    assert.deepEqual((await cluster.plan()).changes, []);
    await noRequestFailed();
  });
});
