// The real ansible-inventory reads what `render inventory` writes.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Cluster, check, scenario, start, succeeded } from './support/index.js';

type Listing = Record<string, { hosts?: string[]; children?: string[]; hostvars?: Record<string, object> }>;

async function readByAnsible(cluster: Cluster): Promise<Listing> {
  const file = join(cluster.directory, 'inventory.yaml');
  writeFileSync(file, (await cluster.run(['render', 'inventory'], { show: 'stderr' })).stdout);
  const options = { env: { HOME: cluster.home, LC_ALL: 'C.UTF-8', PYTHONWARNINGS: 'ignore' }, cwd: cluster.directory };
  const result = succeeded('ansible-inventory', await start('ansible-inventory', ['-i', file, '--list'], options).done);
  // Ansible only warns about a file or a name that it cannot use.
  assert.equal(result.stderr, '');
  return JSON.parse(result.stdout);
}

await scenario('inventory', async () => {
  const roles = { Controller: { count: 3 }, Compute: { count: 2 }, 'big-db': { hostnameFormat: 'no' } };
  const cluster = await Cluster.describe('inv', { roles });

  await check("the nodes of a file are in Kubespray's groups, and in their role's", async () => {
    const listing = await readByAnsible(cluster);
    const controllers = ['inv-controller-0', 'inv-controller-1', 'inv-controller-2'];
    const computes = ['inv-novacompute-0', 'inv-novacompute-1'];
    const groups = ['kube_control_plane', 'etcd', 'Controller', 'kube_node', 'Compute', 'big_db'];
    assert.deepEqual(
      groups.map((group) => listing[group]?.hosts?.sort()),
      [controllers, controllers, controllers, [...computes, 'no'], computes, ['no']],
    );
    assert.deepEqual(listing.k8s_cluster?.children?.sort(), ['kube_control_plane', 'kube_node']);
  });

  await check('existing hosts have their addresses, and a way through the controller', async () => {
    const controller = { role: 'Controller', address: '192.0.2.1', port: 2222, internalAddress: '10.0.0.1' };
    const hosts = [controller, { role: 'Compute', address: '10.0.0.2', viaController: true }];
    cluster.edit({ hosts, api: undefined });
    assert.deepEqual((await readByAnsible(cluster))._meta?.hostvars, {
      'inv-controller-0': { ansible_user: 'debian', ansible_host: '192.0.2.1', ansible_port: 2222, ip: '10.0.0.1' },
      'inv-novacompute-0': {
        ansible_user: 'debian',
        ansible_host: '10.0.0.2',
        ansible_ssh_common_args: "-o 'ProxyJump=debian@192.0.2.1:2222'",
        ip: '10.0.0.2',
      },
    });
  });
});
