import assert from 'node:assert/strict';
import { type Cluster, check, deployWeb, exists, type LiveNode, type Nodes, until } from '../support/index.js';

export async function checkMetrics(cluster: Cluster, nodes: Nodes): Promise<void> {
  await check('kubectl top shows every node, and nothing on the way skips verification', async () => {
    await until('metrics of every node', async () => {
      const table = await cluster.kubectl(['top', 'nodes']);
      return nodes.all.every(({ hostname }) => new RegExp(`^${hostname} +\\d+m .* \\d+Mi `, 'm').test(table));
    });
    const settings = await cluster.kubectl([
      ...['-n', 'kube-system', 'get', '-o', 'yaml'],
      ...['apiservice/v1beta1.metrics.k8s.io', 'daemonset/metrics-server'],
    ]);
    assert.match(settings, /caBundle: \w/);
    assert.doesNotMatch(settings, /insecure/i);
  });

  await check("it makes way for another server's objects, which stay, and comes back when they go", async () => {
    const theirs = ['-n', 'kube-system', 'apiservice/v1beta1.metrics.k8s.io', 'service/metrics-server'];
    const uids = (): Promise<string> => cluster.kubectl(['get', ...theirs, '-o', 'jsonpath={..uid}']);
    const [service, group] = [{ name: 'metrics-server', namespace: 'kube-system' }, 'metrics.k8s.io'];
    const spec = { service, group, version: 'v1beta1', groupPriorityMinimum: 100, versionPriority: 100 };
    await cluster.kubectl(['delete', ...theirs]);
    await cluster.create(
      { apiVersion: 'v1', kind: 'Service', metadata: service, spec: { ports: [{ port: 443 }] } },
      { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService', metadata: { name: `v1beta1.${group}` }, spec },
    );
    const before = await uids();
    await cluster.apply();
    assert.equal(await uids(), before);
    for (const kind of ['daemonset', 'serviceaccount'])
      assert.equal(await exists(cluster, '-n', 'kube-system', kind, 'metrics-server'), false, kind);
    await cluster.kubectl(['delete', ...theirs]);
    await cluster.apply();
    await until('metrics again', () => cluster.kubectl(['top', 'nodes']));
  });
}

function policy(name: string, ingress: object[]): object {
  const spec = { podSelector: { matchLabels: { app: 'server' } }, policyTypes: ['Ingress'], ingress };
  return { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: { name }, spec };
}

async function hasRules(node: LiveNode): Promise<boolean> {
  return /KUBE-(ROUTER|POD-FW|NWPLCY)/.test(await node.exec('nft list ruleset 2>/dev/null'));
}

export async function checkPolicies(cluster: Cluster, nodes: Nodes): Promise<void> {
  const on = (node: string): object => ({ nodeName: nodes.get(node).hostname, terminationGracePeriodSeconds: 1 });
  const clients = { near: 'novacompute-0', far: 'controller-0' };
  /** The clients that get an answer through the Service. */
  const served = async (): Promise<string> => {
    const ask = 'if timeout 4 wget -qO- http://server >/dev/null 2>&1; then hostname; fi';
    const asking = Object.keys(clients).map((app) =>
      cluster.kubectl(['exec', `deployment/${app}`, '--', 'sh', '-c', ask]),
    );
    return (await Promise.all(asking)).flatMap((name) => name.split('-')[0] || []).join();
  };
  const untilServed = (who: string): Promise<unknown> =>
    until(`the server to answer only [${who}]`, async () => (await served()) === who, { seconds: 60 });

  await check('a deny policy blocks pods on both nodes, and an allow policy lets one through', async () => {
    const all = Object.entries({ server: 'novacompute-0', ...clients });
    await Promise.all(all.map(([app, node]) => deployWeb(cluster, app, 1, on(node))));
    await untilServed('near,far');
    await cluster.create(policy('deny', []));
    await untilServed('');
    await cluster.create(policy('allow', [{ from: [{ podSelector: { matchLabels: { app: 'far' } } }] }]));
    await untilServed('far');
  });

  await check('turned off, the enforcer leaves no rule behind', async () => {
    assert.deepEqual(await Promise.all(nodes.all.map(hasRules)), [true, true]);
    assert.doesNotMatch((await cluster.apply({ networkPolicy: false })).output, /until they reboot/);
    assert.deepEqual(await Promise.all(nodes.all.map(hasRules)), [false, false]);
    assert.equal(await exists(cluster, '-n', 'kube-system', 'daemonset', 'kube-router-firewall'), false);
    assert.equal(await served(), 'near,far');
  });

  await check('turned on again, the plan says that policies begin to count, and they do', async () => {
    assert.match((await cluster.apply({ networkPolicy: undefined })).output, /NetworkPolicies begin to count/);
    await untilServed('far');
    await cluster.kubectl(['delete', 'networkpolicies,deployments', '--all']);
  });
}
