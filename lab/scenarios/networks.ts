// Nodes get a second port on a network of somebody else's, whose subnet has a gateway and DNS of its own.
import assert from 'node:assert/strict';
import {
  assertReady,
  Cluster,
  check,
  inventory,
  type LiveNode,
  onNode,
  openstack,
  openstackJson,
  scenario,
  until,
  WITHOUT_CSI,
} from './support/index.js';
import { hostKey, make } from './support/plain-site.js';

const NETWORK = 'storage-net';
const SERVER = '192.168.90.200';
/** An address of the same server, which only the subnet's host route leads to. */
const ROUTED = '192.168.91.1';

async function makeStorage(): Promise<string> {
  await make('network', NETWORK);
  await make('security group', NETWORK);
  const extras = `--dns-nameserver 192.168.90.53 --host-route destination=192.168.91.0/24,gateway=${SERVER}`;
  await openstack(
    `subnet create --network ${NETWORK} --subnet-range 192.168.90.0/24 ${extras} ${NETWORK}`,
    `security group rule create --protocol tcp --dst-port 8080 ${NETWORK}`,
  );
  const place = `--fixed-ip ip-address=${SERVER} --allowed-address ip-address=${ROUTED} --security-group ${NETWORK}`;
  await make('port', `--network ${NETWORK} ${place} storage`);
  const [server] = await make(
    'server',
    '--image debian-12 --flavor m1.small --use-config-drive --port storage storage',
  );
  const serverId = String(server?.id);
  await hostKey({ serverId });
  await onNode(
    serverId,
    `ip address add ${ROUTED}/32 dev lo; mkdir /srv/www; echo stored >/srv/www/index.html
    systemd-run python3 -m http.server --directory /srv/www 8080`,
  );
  return serverId;
}

async function assertWired(node: LiveNode): Promise<void> {
  const get = (address: string): string => `curl -fsS --max-time 5 http://${address}:8080/`;
  assert.equal(
    await until('the storage to answer', () => node.exec(`${get(SERVER)}; ${get(ROUTED)}`)),
    'stored\nstored\n',
  );
  assert.match(await node.exec('ip -4 route show default'), /^default via 10\.0\.0\.1 dev ens3 .*\n$/);
  assert.doesNotMatch(await node.exec('cat /run/systemd/resolve/resolv.conf'), /192\.168\.90\./);
}

await scenario('networks', async () => {
  await check('the official client makes a network with a server on it', makeStorage);
  const roles = { Controller: { networks: [NETWORK] }, Compute: { count: 1 } };
  const lean = { ...WITHOUT_CSI, metricsServer: false, networkPolicy: false };
  const cluster = await Cluster.prepare('networks', { ...lean, roles });
  const storage = (): Promise<unknown> => openstackJson(`network show ${NETWORK}`, `subnet show ${NETWORK}`);
  const before = { all: await inventory(), storage: await storage() };

  await check(
    "a controller with a second port is reached at its floating IP, and reaches that network's server",
    async () => {
      await cluster.apply();
      await assertWired((await cluster.nodes()).get('controller-0'));
    },
  );

  await check(
    'a role that gains a network has its nodes replaced, and their own addresses stay on the first',
    async () => {
      cluster.edit({ maxSurge: 0, roles: { Compute: { networks: [NETWORK] } } });
      const { changes } = await cluster.plan();
      assert.deepEqual(
        changes.map(({ action, name }) => `${action} ${name}`),
        ['replace networks-novacompute-0'],
      );
      await cluster.apply();
      await assertReady(cluster, 'controller-0', 'novacompute-0');
      const nodes = await cluster.nodes();
      await assertWired(nodes.get('novacompute-0'));
      const format = 'jsonpath={..addresses[?(@.type=="InternalIP")].address}';
      assert.equal(
        await cluster.kubectl(['get', 'nodes', '-o', format]),
        nodes.all.map(({ address }) => address).join(' '),
      );
      assert.deepEqual((await cluster.plan()).changes, []);
    },
  );

  await check('it is the same after a reboot', async () => {
    await cluster.run(['node', 'reboot', 'networks-novacompute-0', '--yes']);
    await assertWired((await cluster.nodes()).get('novacompute-0'));
  });

  await check('destroy leaves that network as it was', async () => {
    await cluster.destroy();
    assert.deepEqual({ all: await inventory(), storage: await storage() }, before);
  });
});
