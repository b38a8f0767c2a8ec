// A cluster mends itself. After `apply`, overkube's commands only look.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  agentPod,
  eventsOf,
  killAgent,
  LEAN,
  logAgent,
  metricsOf,
  serverIds,
  untilEvent,
  untilSound,
} from './agent/witness.js';
import {
  atEnd,
  Cluster,
  check,
  etcdctl,
  inventory,
  onNode,
  openstack,
  scenario,
  until,
  untilPodsSettle,
} from './support/index.js';

const AFTER_SECONDS = 30;
const NODES = [
  ...[0, 1, 2].map((index) => `controller-${index}`),
  ...[0, 1, 2, 3].map((index) => `novacompute-${index}`),
];
const CUT_OFF =
  "nft 'add table inet cut; add chain inet cut in { type filter hook prerouting priority -400; policy drop; }'";

await scenario('repair', async () => {
  const roles = { Controller: { count: 3 }, Compute: { count: 4 } };
  const cluster = await Cluster.prepare('repair', {
    ...LEAN,
    roles,
    repair: { enabled: true, afterSeconds: AFTER_SECONDS },
  });
  const empty = await inventory();
  const hostname = (name: string): string => `repair-${name}`;
  const counts = async (): Promise<number[]> => Object.values(await inventory()).map(({ length }) => length);
  let ids: Record<string, string> = {};
  const idOf = (name: string): string => ids[name] ?? assert.fail(`there is no ${name}`);

  const built = await check('apply builds three controllers, four workers and the agent', async () => {
    await cluster.apply();
    atEnd(() => logAgent(cluster));
    await agentPod(cluster);
    ids = await serverIds(cluster);
    return counts();
  });

  /** Only that node has a new server, and the project holds as much of everything as before. */
  async function untilReplaced(name: string): Promise<void> {
    await untilEvent(cluster, hostname(name), 'ReplaceSucceeded');
    await untilSound(cluster, NODES);
    const now = await serverIds(cluster);
    assert.notEqual(now[name], ids[name]);
    assert.deepEqual({ ...now, [name]: ids[name] }, ids);
    assert.deepEqual(await counts(), built);
    ids = now;
  }

  await check("a worker's server is stopped, and started again", async () => {
    await openstack(`server stop ${idOf('novacompute-0')}`);
    await untilEvent(cluster, hostname('novacompute-0'), 'StartSucceeded');
    await untilSound(cluster, NODES);
    assert.deepEqual(await serverIds(cluster), ids);
    assert.deepEqual(await eventsOf(cluster, hostname('novacompute-0')), ['StartStarted', 'StartSucceeded']);
  });

  await check(
    'a worker is deleted and the agent killed while it makes the new one: nothing is doubled or leaked',
    async () => {
      await openstack(`server delete --wait ${idOf('novacompute-1')}`);
      await untilEvent(cluster, hostname('novacompute-1'), 'ReplaceStarted');
      await until('the new server', async () => (await serverIds(cluster))['novacompute-1'], { every: 0.5 });
      await killAgent(cluster, ids);
      await untilReplaced('novacompute-1');
      assert.deepEqual(await eventsOf(cluster, hostname('novacompute-1')), [
        'ReplaceStarted',
        'ReplaceStarted',
        'ReplaceSucceeded',
      ]);
    },
  );

  await check(
    'a kubelet is broken for good: its node is rebooted, and then replaced. An exempt one is left alone',
    async () => {
      await cluster.kubectl(['annotate', 'node', hostname('novacompute-3'), 'overkube/repair=false']);
      await onNode(idOf('novacompute-3'), 'systemctl stop kubelet');
      await onNode(idOf('novacompute-2'), 'systemctl stop kubelet; ln -sfn /bin/false /usr/local/bin/kubelet');
      await untilEvent(cluster, hostname('novacompute-2'), 'ReplaceSucceeded');
      assert.deepEqual(await eventsOf(cluster, hostname('novacompute-3')), []);
      await onNode(idOf('novacompute-3'), 'systemctl start kubelet');
      await untilReplaced('novacompute-2');
      assert.deepEqual(await eventsOf(cluster, hostname('novacompute-2')), [
        'RebootStarted',
        'RebootSucceeded',
        'ReplaceStarted',
        'ReplaceSucceeded',
      ]);
      await cluster.kubectl(['annotate', 'node', hostname('novacompute-3'), 'overkube/repair-']);
      assert.match(
        await metricsOf(cluster),
        /^overkube_agent_actions_total\{action="reboot",outcome="succeeded"\} 1$/m,
      );
    },
  );

  await check(
    'the controller that runs the agent is deleted, and comes back with its vote and its backups',
    async () => {
      const name = (await agentPod(cluster)).spec.nodeName.slice('repair-'.length);
      await openstack(`server delete --wait ${idOf(name)}`);
      await untilReplaced(name);
      const members = await etcdctl(cluster, hostname(name), 'member', 'list');
      assert.deepEqual(members.match(/(?<=started, repair-)controller-\d/g)?.sort(), NODES.slice(0, 3));
      await onNode(idOf(name), 'systemctl start overkube-backup.service');
      assert.match((await cluster.run(['backup', '--list'])).stdout, new RegExp(`scheduled-${hostname(name)}`));
    },
  );

  await check(
    'with half the workers cut off, repair stops and says why, and nothing is deleted or rebooted',
    async () => {
      const cut = ['novacompute-0', 'novacompute-3'];
      const boots = (): Promise<string[]> => Promise.all(cut.map((name) => onNode(idOf(name), 'ps -o lstart= -p 1')));
      const before = await boots();
      await Promise.all(cut.map((name) => onNode(idOf(name), CUT_OFF)));
      await untilEvent(cluster, 'overkube-agent', 'RepairPaused', 180);
      await sleep(2.5 * AFTER_SECONDS * 1000);
      const { findings } = await cluster.status();
      assert.match(
        findings.find(({ code }) => code === 'repair-paused')?.message ?? '',
        /2 of 4 workers are down together/,
      );
      await Promise.all(cut.map((name) => onNode(idOf(name), 'nft delete table inet cut')));
      await untilSound(cluster, NODES);
      await untilEvent(cluster, 'overkube-agent', 'RepairResumed', 60);
      assert.deepEqual(await serverIds(cluster), ids);
      assert.deepEqual(await boots(), before);
    },
  );

  await check('status lists what the agent did, and why', async () => {
    // Pods have crashed on the nodes that were cut off, and wait out their back-off.
    await untilPodsSettle(cluster);
    const { agent, healthy, findings } = await cluster.status();
    assert.ok(healthy, JSON.stringify(findings));
    assert.deepEqual(
      agent?.actions.map(({ action, outcome }) => `${action} ${outcome}`),
      ['start', 'replace', 'reboot', 'replace', 'replace'].map((action) => `${action} succeeded`),
    );
    assert.match((await cluster.run(['status'])).stdout, /start repair-novacompute-0 \(its server is off\)/);
    await logAgent(cluster);
  });

  await check("destroy stops the agent first, and leaves nothing, the agent's credential included", async () => {
    const { stderr } = await cluster.destroy();
    assert.match(stderr, /Stop the agent: done[\s\S]*Delete the server/);
    assert.doesNotMatch(stderr, /Delete the server[\s\S]*Stop the agent/);
    assert.deepEqual(await inventory(), empty);
  });
});
