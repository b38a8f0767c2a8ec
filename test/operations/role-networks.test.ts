import { expect, test } from 'vitest';
import { dropDnsServers } from '../../src/node/system/install.js';
import { Machine } from '../node/bash.js';
import { addNetwork } from '../providers/openstack/support.js';
import { emptyCloud, file, up } from './support.js';

const CLOUD_INIT = '/run/systemd/network/10-netplan-ens3.network';
const DROP_IN = '/etc/systemd/network/10-netplan-ens3.network.d/60-overkube-dns.conf';

function machineWith(settings) {
  const machine = new Machine();
  machine.write(CLOUD_INIT, settings);
  machine.program('networkctl', `echo "   Network File: ${machine.root}${CLOUD_INIT}"`);
  return machine;
}

test("only a node with a second network is told to drop DNS servers, and none of the first network's", async () => {
  const hosts = emptyCloud();
  const subnet = { dns_nameservers: ['192.0.2.53', '192.168.7.53'] };
  await addNetwork(hosts.cloud, { network: { name: 'storage' }, subnet });
  const roles = { Controller: { count: 1 }, Compute: { count: 1, networks: ['storage'] } };
  await up(hosts, file(1, 1, { network: { dnsServers: ['192.0.2.53'] }, roles }));
  const steps = hosts.log.filter(({ step }) => step === 'system/drop-dns-servers');
  expect(steps.map(({ values }) => values.unwanted)).toEqual([['192.168.7.53']]);
});

test.each(['DNS=192.0.2.53 192.168.7.53 192.0.2.54\n', 'DNS=192.0.2.53\nDNS=192.168.7.53\nDNS=192.0.2.54\n'])(
  'the first interface keeps its own DNS servers out of %j',
  async (settings) => {
    const machine = machineWith(settings);
    await dropDnsServers(machine, '10.0.0.5', ['192.168.7.53']);
    expect(machine.text(DROP_IN)).toBe('[Network]\nDNS=\nDNS=192.0.2.53 192.0.2.54\n');
    expect(machine.calls()).toContain('networkctl reload');
  },
);

test('an interface that has its DNS servers from DHCP is left alone', async () => {
  const machine = machineWith('DHCP=ipv4\n');
  await dropDnsServers(machine, '10.0.0.5', ['192.168.7.53']);
  expect(machine.has(DROP_IN)).toBe(false);
});
