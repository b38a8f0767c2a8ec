import { describe, expect, test } from 'vitest';
import { plan } from '../../src/operations/plan.js';
import { cluster, emptyCloud, failure, file, hostWrites, steps, up, writes } from './support.js';

const flags = (extraArgs) => ({ controlPlane: { apiServer: { extraArgs } } });
const RESTARTS = /^(system\/configure|control-plane\/(reconfigure|drain)|upgrade\/(control-plane|kubelet)|join\/init)$/;

describe('settings are tried first', () => {
  test.each([
    [
      flags({ 'mispelt-flag': '1' }),
      /kube-apiserver of Kubernetes 1.34.3 refuses its flags: unknown flag: --mispelt-flag/,
    ],
    [{ kubelet: { mispeltKey: 1 } }, /refuses its settings: it has no setting mispeltKey/],
    [{ Compute: { count: 2, kubelet: { mispeltKey: 1 } } }, /refuses the settings of Compute/],
    [{ kubelet: { kubeReserved: { memory: '1GB' } } }, /1GB, which is no quantity/],
  ])('plan and apply refuse %j, and write nothing', async (settings, says) => {
    const hosts = await cluster(1, 1);
    const refused = { code: 'refused', text: expect.stringMatching(says) };
    expect(await failure(plan(file(1, 1, settings), hosts.runOptions()))).toEqual(refused);
    expect(await failure(up(hosts, file(1, 1, settings)))).toEqual(refused);
    expect([writes(hosts), hostWrites(hosts)]).toEqual([[], []]);
  });

  test('once in a run, and never again while they stay the same', async () => {
    const hosts = await cluster(1, 2);
    const settings = { ...flags({ v: '2' }), Compute: { kubelet: { maxPods: 50 } } };
    await up(hosts, file(1, 2, settings));
    expect(steps(hosts, /^trial/)).toEqual(['c0: trial/control-plane', 'c0: trial/kubelet']);
    await up(hosts, file(1, 2, settings));
    await up(hosts, file(1, 3, settings));
    expect(steps(hosts, /^trial/)).toHaveLength(2);
  });

  test('an upgrade downloads the new version, tries them with it, and restarts nothing', async () => {
    const hosts = await cluster(3, 1);
    const spec = file(3, 1, { ...flags({ 'mispelt-flag': '1' }), kubernetes: '1.35.4', kubelet: { maxPods: 50 } });
    await plan(spec, hosts.runOptions());
    expect(hostWrites(hosts)).toEqual([]);
    expect((await failure(up(hosts, spec))).text).toMatch(/1.35.4 refuses its flags/);
    expect(steps(hosts, RESTARTS)).toEqual([]);
  });

  test("a new kubelet's key does not stop the upgrade's plan, though the old kubelet lacks it", async () => {
    const hosts = await cluster(1, 1);
    const spec = file(1, 1, { kubernetes: '1.35.4', kubelet: { mispeltKey: 1 } });
    await plan(spec, hosts.runOptions());
    expect((await failure(up(hosts, spec))).text).toMatch(/The kubelet 1.35.4 refuses/);
  });

  test('new node settings go in although the version cannot be downloaded without them', async () => {
    const hosts = await cluster(1, 1);
    const isConfigured = () => steps(hosts, /^system\/configure/).length > 0;
    hosts.hook = ({ step }) => (step === 'upgrade/download' && !isConfigured() ? { stderr: 'no route' } : undefined);
    const proxy = { http: 'http://proxy.example.com:3128' };
    await up(hosts, file(1, 1, { ...flags({ v: '2' }), kubernetes: '1.35.4', proxy }));
    const order = steps(hosts, /^(trial\/control-plane|upgrade\/control-plane)/);
    expect(order.slice(-2)).toEqual(['c0: trial/control-plane', 'c0: upgrade/control-plane']);
    expect(hosts.log.findLast(({ step }) => step === 'trial/control-plane').values.pull).toBe('true');
  });

  test('a new cluster stops before kubeadm init', async () => {
    const hosts = emptyCloud();
    expect((await failure(up(hosts, file(1, 1, flags({ 'mispelt-flag': '1' }))))).text).toMatch(/unknown flag/);
    expect(steps(hosts, RESTARTS)).toEqual([]);
  });
});

describe('a version that does not exist', () => {
  function withSite(answer) {
    const options = emptyCloud().runOptions();
    const asked = [];
    const send = async (request) => {
      if (!request.url.includes('/release/')) return options.transport.send(request);
      asked.push(request);
      return { headers: {}, body: '', ...answer(request.url) };
    };
    return { asked, options: { ...options, transport: { send } } };
  }

  test('is refused on the word of a node', async () => {
    const hosts = await cluster(1, 1);
    const { text } = await failure(plan(file(1, 1, { kubernetes: '1.34.99' }), hosts.runOptions()));
    expect(text).toMatch(/Kubernetes 1.34.99 does not exist/);
  });

  test("is refused before there is one, and the mirror's login goes nowhere else", async () => {
    const moved = (url) => ({ status: 302, headers: { location: url.replace('mirror.', 'cdn.') } });
    const { asked, options } = withSite((url) => (url.includes('mirror.') ? moved(url) : { status: 404 }));
    const mirrors = { kubernetes: 'https://ann:p%40ss@mirror.example.com' };
    const { text } = await failure(plan(file(1, 1, { mirrors }), options));
    expect(text).toMatch(/1.34.3 is not in mirrors.kubernetes: https:\/\/mirror.example.com\/release/);
    expect(asked.slice(0, 2).map(({ headers }) => headers.authorization)).toEqual([
      `Basic ${btoa('ann:p@ss')}`,
      undefined,
    ]);
  });

  test.each([
    ['forbids', () => ({ status: 403 })],
    ['is broken', () => ({ status: 503 })],
    ['has only arm64', (url) => ({ status: url.includes('arm64') ? 200 : 404 })],
    ['redirects for ever', (url) => ({ status: 302, headers: { location: url } })],
  ])('is not assumed where the site %s', async (_, answer) => {
    const { asked, options } = withSite(answer);
    expect((await plan(file(1, 1), options)).changes).not.toEqual([]);
    expect(asked).not.toEqual([]);
  });

  test('nor where this machine cannot reach it, which is no warning either', async () => {
    const reached = await plan(file(1, 1), withSite(() => ({ status: 200 })).options);
    expect((await plan(file(1, 1), emptyCloud().runOptions())).warnings).toEqual(reached.warnings);
  });
});

test('a standing warning is new until an apply has shown it, and is in every plan', async () => {
  const hosts = await cluster(1, 1);
  const repeats = async (spec) =>
    Object.fromEntries((await plan(spec, hosts.runOptions())).findings.map(({ code, repeated }) => [code, repeated]));
  expect(await repeats(file(2, 1))).toMatchObject({ 'kubernetes-version': true, 'even-controllers': undefined });
  await up(hosts, file(2, 1));
  expect(await repeats(file(2, 1))).toMatchObject({ 'kubernetes-version': true, 'even-controllers': true });
  expect(await repeats(file(4, 1))).toMatchObject({ 'even-controllers': undefined });
});
