// Nodes, pods, Services and NetworkPolicy in both families.
// Arguments: [--existing], for a network of the user's whose IPv6 subnet has SLAAC.
import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import {
  apart,
  Cluster,
  check,
  cleanUp,
  deployWeb,
  inventory,
  openstack,
  readyPods,
  scenario,
  until,
  WITHOUT_CSI,
} from './support/index.js';
import { make } from './support/plain-site.js';

const { values: flags } = parseArgs({ options: { existing: { type: 'boolean', default: false } } });
const SITE = 'dual-site';

async function makeSite(): Promise<void> {
  for (const kind of ['network', 'router']) await make(kind, SITE);
  const slaac = '--ip-version 6 --ipv6-ra-mode slaac --ipv6-address-mode slaac';
  const links = [`${SITE} ${SITE}-4`, `${SITE} ${SITE}-6`];
  await openstack(
    `subnet create --network ${SITE} --subnet-range 192.168.80.0/24 ${SITE}-4`,
    `subnet create --network ${SITE} --subnet-range 2001:db8:80::/64 ${slaac} ${SITE}-6`,
    `router set --external-gateway public ${SITE}`,
    ...links.map((link) => `router add subnet ${link}`),
  );
  cleanUp(() => openstack(...links.map((link) => `router remove subnet ${link}`)));
}

const familiesOf = (addresses: string[]): number[] => addresses.map((address) => (address.includes(':') ? 6 : 4));

/** Neutron gives every port there an IPv6 address, wanted or not. */
async function machinesWithIpv4Alone(): Promise<void> {
  const cluster = await Cluster.prepare('single', { image: 'fake', network: { existing: SITE } });
  await cluster.run(['apply', '--yes', '--until', 'machines']);
  await cluster.run(['plan', '--until', 'machines', '--detailed-exitcode']);
  await cluster.destroy();
}

await scenario('dual-stack', async () => {
  if (flags.existing) {
    await check('the official client makes a network with both families', makeSite);
    await check('a cluster with IPv4 alone gets its machines on that network', machinesWithIpv4Alone);
  }
  const cluster = await Cluster.prepare('dual', {
    ...WITHOUT_CSI,
    network: { dualStack: true, ...(flags.existing && { existing: SITE }) },
    roles: { Controller: { taints: [] }, Compute: { count: 1 } },
  });
  const before = await inventory();
  const list = async (path: string, ...object: string[]): Promise<string[]> =>
    (await cluster.kubectl(['get', ...object, '-o', `jsonpath={${path}}`])).split(' ');
  const inPod = (pod: string, script: string): Promise<string> =>
    cluster.kubectl(['exec', pod, '--', 'sh', '-c', script]);
  const urlOf = (address: string, port: number): string =>
    `http://${address.includes(':') ? `[${address}]` : address}:${port}/`;
  const ask = async (pod: string, url: string): Promise<string> =>
    (await inPod(pod, `timeout 5 wget -qO- '${url}' || echo silence`)).trim();

  await check('apply builds two nodes, each with an address in both families', async () => {
    await cluster.apply();
    assert.deepEqual(familiesOf(await list('..addresses[?(@.type=="InternalIP")].address', 'nodes')), [4, 6, 4, 6]);
    assert.deepEqual((await cluster.plan()).changes, []);
  });

  /** From the first pod to the second, which is on the other node: directly, and through a Service of its own. */
  async function paths(): Promise<{ from: string; to: string; urls: string[] }> {
    const [from = '', to = ''] = (await readyPods(cluster, 'web', 2)).map(({ metadata }) => metadata.name);
    await cluster.kubectl(['label', 'pod', to, 'target=yes', '--overwrite']);
    await cluster.kubectl(['label', 'pod', from, 'target-']);
    const [own, ofService] = [
      await list('.status.podIPs[*].ip', 'pod', to),
      await list('.spec.clusterIPs[*]', 'service', 'target'),
    ];
    assert.deepEqual([own, ofService].map(familiesOf), [
      [4, 6],
      [4, 6],
    ]);
    return { from, to, urls: [...own.map((ip) => urlOf(ip, 8080)), ...ofService.map((ip) => urlOf(ip, 80))] };
  }

  async function untilAnswers(wanted: 'pod' | 'silence'): Promise<void> {
    const { from, to, urls } = await paths();
    const probe = async (): Promise<boolean> => {
      const answers = await Promise.all(urls.map((url) => ask(from, url)));
      assert.deepEqual(
        answers,
        urls.map(() => (wanted === 'pod' ? to : wanted)),
      );
      return true;
    };
    await until(`the answer of ${wanted} at ${urls.join(' ')}`, probe, { seconds: 90 });
  }

  await check('pods on different nodes reach each other and a Service over both families', async () => {
    await deployWeb(cluster, 'web', 2, apart('web'));
    const spec = {
      selector: { target: 'yes' },
      ipFamilyPolicy: 'RequireDualStack',
      ports: [{ port: 80, targetPort: 8080 }],
    };
    await cluster.create({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'target' }, spec });
    await untilAnswers('pod');
  });

  await check("full-sized packets get through, and the cluster's DNS gives both addresses", async () => {
    const { from, to, urls } = await paths();
    await inPod(to, 'head -c 1000000 /dev/zero >/tmp/large');
    for (const url of urls)
      assert.equal((await inPod(from, `timeout 20 wget -qO- '${url}large' | wc -c`)).trim(), '1000000');
    const answer = await inPod(from, 'nslookup target.default.svc.cluster.local');
    for (const address of await list('.spec.clusterIPs[*]', 'service', 'target'))
      assert.ok(answer.includes(address), answer);
  });

  await check('a deny policy holds for both, and without it both get through again', async () => {
    const spec = { podSelector: { matchLabels: { target: 'yes' } }, policyTypes: ['Ingress'] };
    await cluster.create({
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata: { name: 'deny' },
      spec,
    });
    await untilAnswers('silence');
    await cluster.kubectl(['delete', 'networkpolicy', 'deny']);
    await untilAnswers('pod');
  });

  await check('it is the same after a reboot', async () => {
    await cluster.run(['node', 'reboot', 'dual-novacompute-0', '--yes']);
    await untilAnswers('pod');
  });

  await check('turning it off is refused, and destroy leaves nothing', async () => {
    cluster.edit({ network: { dualStack: false } });
    await cluster.refuses(['plan'], [/network\.dualStack cannot change/]);
    await cluster.destroy();
    assert.deepEqual(await inventory(), before);
  });
});
