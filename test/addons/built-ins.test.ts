import { describe, expect, test } from 'vitest';
import { builtIns } from '../../src/addons/built-in/index.js';
import { Run } from '../../src/core/run.js';
import { specSchema } from '../../src/spec/schema.js';
import { carryOut, controllersOf, diffOf, fakeCluster, linesOf, manifest, object } from './support.js';

const API = 'APIService.apiregistration.k8s.io /v1beta1.metrics.k8s.io';
const SECRET = 'Secret kube-system/metrics-server-certificate';
const FIREWALL = 'DaemonSet.apps kube-system/kube-router-firewall';

const specOf = (file) =>
  specSchema.parse({ name: 'demo', kubernetes: '1.34.3', cloudProvider: { enabled: false }, ...file });

async function built(first = {}, prepare = (_controller) => {}) {
  const [cluster, warnings] = [fakeCluster(), []];
  let time = 0;
  const sleep = async (milliseconds) => {
    time += milliseconds;
  };
  const onEvent = (event) => event.type === 'warning' && warnings.push(event.message);
  const run = new Run({ clock: { now: () => time, sleep }, onEvent });
  const work = (file) => ({ ...cluster, run, spec: specOf(file), controllers: controllersOf(cluster.controller, run) });
  const diff = (file = {}) => diffOf(work(file));
  const apply = async (file = {}) => carryOut(work(file), await diff(file));
  prepare(cluster.controller);
  await apply(first);
  return { ...cluster, objects: cluster.controller.objects, warnings, work, diff, apply };
}

test.each([
  [{}, ['network-policy', 'metrics-server']],
  [{ cni: 'none' }, ['metrics-server']],
  [{ cni: 'none', networkPolicy: 'yes', metricsServer: 'no' }, ['network-policy']],
  [{ networkPolicy: false, addons: [{ name: 'top', chart: 'oci://charts.test/metrics-server' }] }, []],
  [{ networkPolicy: false, addons: [{ name: 'top', manifest: '/infra/metrics-server/all.yaml' }] }, []],
  [{ networkPolicy: false, addons: [{ name: 'a', manifest: '/bump-metrics-server/a.yaml' }] }, ['metrics-server']],
])('%j gets %j', (file, names) => {
  expect([...builtIns(specOf(file), {}).parts.keys()].filter((name) => name !== 'flannel')).toEqual(names);
});

describe('NetworkPolicy', () => {
  test('the plan for a running cluster says that its policies begin to count, and a new one is spared that', async () => {
    const { diff, work } = await built({ networkPolicy: false });
    const reasons = ({ actions }) => actions.flatMap(({ change }) => change?.reason ?? []).join();
    expect(reasons(await diff())).toMatch(/NetworkPolicies begin to count/);
    expect(reasons(await diffOf(work({}), { unseen: true }))).toMatch(/NetworkPolicies begin to count/);
    expect(reasons(await diffOf({ ...work({}), record: undefined }, { unseen: true }))).toBe('');
  });

  test('turning it off waits for each living node to drop its rules, and names those that did not', async () => {
    const { controller, objects, apply, warnings } = await built();
    const { pods } = controller.state.cluster;
    for (const name of ['clean', 'stuck']) controller.addNode(name);
    const initContainerStatuses = [{ name: 'remove-rules', state: { terminated: { exitCode: 0 } } }];
    const labels = { 'k8s-app': 'kube-router-firewall' };
    pods.push({ namespace: 'kube-system', name: 'p', labels, node: 'clean', status: { initContainerStatuses } });
    let command: string[] = [];
    controller.before = () => {
      command = objects.get(FIREWALL)?.spec.template.spec.initContainers?.[0].command ?? command;
    };
    await apply({ networkPolicy: false });
    expect(command.join(' ')).toMatch(/ipset destroy "\$\$name"/);
    expect(objects.has(FIREWALL)).toBe(false);
    expect(warnings).toEqual([expect.stringMatching(/until they reboot: stuck\.$/)]);
  });
});

describe('metrics-server', () => {
  test('the API server trusts the certificate that it serves, which lasts through changes', async () => {
    const { objects, apply, diff } = await built();
    const certificate = objects.get(SECRET).data['tls.crt'];
    await apply({ roles: { Controller: { taints: ['a=b:NoSchedule'] } } });
    objects.delete(API);
    await apply();
    expect(objects.get(SECRET).data['tls.crt']).toBe(certificate);
    expect(objects.get(API).spec.caBundle).toBe(certificate);
    expect(JSON.stringify([...objects.values()])).not.toMatch(/insecure/i);
    expect(linesOf(await diff())).toEqual([]);
  });

  test('a deleted certificate is made anew, and trusted', async () => {
    const { objects, apply } = await built();
    const old = objects.get(API).spec.caBundle;
    objects.delete(SECRET);
    await apply();
    expect(objects.get(API).spec.caBundle).toBe(objects.get(SECRET).data['tls.crt']);
    expect(objects.get(API).spec.caBundle).not.toBe(old);
  });

  test("somebody else's is left alone, also by a plan that could not see it", async () => {
    const { controller, work, diff } = await built({}, (controller) => controller.add(API));
    await carryOut(work({}), await diffOf({ ...work({}), force: true }));
    expect(controller.keys.filter((key) => key.includes('metrics'))).toEqual([API]);
    expect(controller.objects.get(API).spec).toBeUndefined();
    expect(linesOf(await diff())).toEqual([]);
    expect((await diff({ metricsServer: true })).problems).toMatchObject([{ path: ['metricsServer'] }]);
  });

  test('objects that somebody has put in the place of its own stay, and the rest goes', async () => {
    const { controller, apply, diff } = await built();
    const theirs = [API, 'Service kube-system/metrics-server'];
    for (const key of theirs) controller.add(key, { metadata: { managedFields: [{ manager: 'helm' }] } });
    controller.objects.get(SECRET).metadata.managedFields = [{ manager: 'kubectl' }, { manager: 'overkube' }];
    await apply();
    expect(controller.keys.filter((key) => key.includes('metrics'))).toEqual(theirs);
    expect(linesOf(await diff())).toEqual([]);
  });

  test("it makes way for the user's own, and leaves nothing in its objects", async () => {
    const { objects, apply } = await built();
    const spec = { insecureSkipTLSVerify: true };
    const own = object('APIService', 'v1beta1.metrics.k8s.io', { apiVersion: 'apiregistration.k8s.io/v1', spec });
    await apply({ addons: [manifest('metrics-server', [own])] });
    expect(objects.get(API).spec).toEqual(spec);
  });
});
