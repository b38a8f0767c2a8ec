import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { renderAddons } from '../../src/addons/built-in/index.js';
import { renderIpv6Settings } from '../../src/node/files/networkd.js';
import { fileIn } from '../fake-hosts/values.js';
import { emptyCloud, expectSound, file, up } from './support.js';

const spec = file(1, 1, { network: { dualStack: true, mtu: 1450 } });

test('every node gets both addresses, and kubeadm both ranges', async () => {
  const hosts = emptyCloud();
  await up(hosts, spec);
  await expectSound(hosts, spec, 'c0 w0');
  const given = (step) => hosts.log.find((one) => one.step === step).values;
  const pair = /10\.0\.0\.\d+,fd00:10::\w+/;
  expect(fileIn(given('join/init'), 'kubeadm.yaml')).toMatch(
    /10\.244\.0\.0\/14,fd00:10:244::\/48[\s\S]*10\.96\.0\.0\/12,fd00:10:96::\/112/,
  );
  for (const text of [
    given('join/worker').join_config,
    given('join/init').addresses,
    given('certificates/sign-kubelet').address,
  ]) {
    expect(text).toMatch(pair);
  }
  expect(fileIn(given('system/install'), '90-overkube.conf')).toContain('net.ipv6.conf.all.forwarding = 1');
  expect(given('system/add-ipv6').settings).toContain('Gateway=fd00:10::1');
});

test("a forwarding node takes its router's advertisements where the subnet has them", () => {
  expect(renderIpv6Settings('2001:db8::5', { cidr: '2001:db8::/64', gateway: undefined })).toMatch(
    /^IPv6AcceptRA=yes$/m,
  );
});

test('Flannel leaves room for the larger header, and policies count in both families', () => {
  const objects = parseAllDocuments(renderAddons(spec)).map((document) => document.toJS());
  const { data } = objects.find(({ metadata }) => metadata.name === 'kube-flannel-cfg');
  expect(JSON.parse(data['net-conf.json'])).toMatchObject({ EnableIPv6: true, Backend: { MTU: 1430 } });
  expect(JSON.stringify(objects)).toContain('"--enable-ipv6=true"');
});
