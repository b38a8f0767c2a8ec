// A cluster comes back after the loss of all its controllers. Before that, its control plane is changed in every way.
import assert from 'node:assert/strict';
import { randomUUID, type X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { parse } from 'yaml';
import { assertReady, Cluster, check, deployWeb, openstack, openstackJson, scenario } from './support/index.js';

const EXTRA_NAME = 'api.example.com';
const AUDIT_LOG = '/var/log/kubernetes/audit.log';
const AUDIT_POLICY = `apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - { level: Metadata, namespaces: [default], resources: [{ group: '', resources: [configmaps] }] }
`;

/** The certificate that the API presents. It must be valid for the extra name, by the first kubeconfig's authority. */
async function servedCertificate(cluster: Cluster): Promise<X509Certificate> {
  const entry = parse(readFileSync(cluster.kubeconfig, 'utf8')).clusters[0].cluster;
  const { hostname, port } = new URL(entry.server);
  const ca = Buffer.from(entry['certificate-authority-data'], 'base64');
  const socket = connect({ host: hostname, port: Number(port), ca, servername: EXTRA_NAME });
  await once(socket, 'secureConnect', { signal: AbortSignal.timeout(20_000) });
  const certificate = socket.getPeerX509Certificate();
  socket.destroy();
  assert.ok(certificate);
  return certificate;
}

async function assertAuditedUnderExtraName(cluster: Cluster): Promise<void> {
  const name = `audited-${Date.now()}`;
  await cluster.kubectl(['--tls-server-name', EXTRA_NAME, 'create', 'configmap', name]);
  await (await cluster.nodes()).get('controller-0').exec(`grep -q ${name} ${AUDIT_LOG}`);
}

await scenario('restore', async () => {
  const cluster = await Cluster.prepare('restore');
  const archive = join(cluster.directory, 'backup.tar.gz');
  const secret = randomUUID();

  await check('apply builds one controller and one worker', async () => {
    await cluster.apply();
    await assertReady(cluster, 'controller-0', 'novacompute-0');
  });
  const first = await cluster.nodes();

  await check('an audit policy and an extra name take effect on the live cluster', async () => {
    const extraArgs = { 'audit-policy-file': '/etc/kubernetes/extra/audit.yaml', 'audit-log-path': AUDIT_LOG };
    const controlPlane = { apiServer: { extraArgs }, files: [{ name: 'audit.yaml', content: AUDIT_POLICY }] };
    await cluster.apply({ controlPlane, api: { extraNames: [EXTRA_NAME] } });
    await assertAuditedUnderExtraName(cluster);
  });

  await check('after certs renew, the API presents a later expiry', async () => {
    const before = await servedCertificate(cluster);
    await cluster.run(['certs', 'renew']);
    const after = await servedCertificate(cluster);
    assert.ok(Date.parse(after.validTo) > Date.parse(before.validTo), `it still expires on ${after.validTo}`);
  });

  const controller = await check('a change of flavor replaces the sole controller, and keeps its data', async () => {
    await cluster.kubectl(['create', 'secret', 'generic', 'early', `--from-literal=value=${secret}`]);
    await cluster.apply({ roles: { Controller: { flavor: 'm1.medium' } } });
    await assertReady(cluster, 'controller-0', 'novacompute-0');
    const successor = (await cluster.nodes()).get('controller-0');
    assert.notEqual(successor.serverId, first.get('controller-0').serverId);
    const [server] = await openstackJson(`server show ${successor.serverId}`);
    assert.match(JSON.stringify(server?.flavor), /m1\.medium/);
    await cluster.kubectl(['get', 'secret', 'early']);
    await assertAuditedUnderExtraName(cluster);
    return successor;
  });

  await check('backup writes one archive that only its owner can read', async () => {
    await cluster.run(['backup', archive]);
    assert.equal(statSync(archive).mode & 0o777, 0o600);
    await cluster.kubectl(['create', 'secret', 'generic', 'late']);
  });

  await check("with every controller's server deleted, apply stops and names restore", async () => {
    await openstack(`server delete --wait ${controller.serverId}`);
    await cluster.refuses(['apply', '--yes'], [/restore/]);
  });

  await check('after restore, from an empty home, the Secret from before the backup reads back', async () => {
    cluster.moveToEmptyHome();
    await cluster.run(['restore', archive, '--yes']);
    const { data } = await cluster.get<{ data: { value: string } }>('secret', 'early');
    assert.equal(Buffer.from(data.value, 'base64').toString(), secret);
    assert.equal(await cluster.kubectl(['get', 'secrets', '-o', 'name']), 'secret/early\n');
  });

  await check('the old worker is Ready and runs a new pod, and nothing is left to change', async () => {
    await assertReady(cluster, 'controller-0', 'novacompute-0');
    const worker = (await cluster.nodes()).get('novacompute-0');
    assert.equal(worker.serverId, first.get('novacompute-0').serverId);
    // Ready alone could be what the snapshot remembers.
    const [pod] = await deployWeb(cluster, 'web', 1);
    assert.equal(pod?.spec.nodeName, worker.hostname);
    await assertAuditedUnderExtraName(cluster);
    assert.deepEqual((await cluster.plan()).changes, []);
  });
});
