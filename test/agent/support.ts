import { emptyCloud, file, server, up } from '../operations/support.js';
import { FakeAgent } from './fake-agent.js';

export const REPAIR = { repair: { enabled: true, afterSeconds: 300 } };

export const scaling = (autoscale, Compute = {}, rest = {}) =>
  file(1, 0, { cloudProvider: {}, Compute: { autoscale, ...Compute }, ...rest });

const built = new Map();

/** A copy of its own of a cluster that is built once, with an agent that has had its first look. */
export async function withAgent(spec, cloudOptions = {}) {
  const key = JSON.stringify([spec, cloudOptions]);
  if (!built.has(key)) {
    const hosts = emptyCloud(cloudOptions);
    await up(hosts, spec);
    built.set(key, hosts);
  }
  const hosts = built.get(key).clone();
  const agent = new FakeAgent(hosts);
  await agent.turn();
  return { hosts, agent, spec };
}

export const stopServer = (hosts, name) => Object.assign(server(hosts, name), { status: 'SHUTOFF' });

/** No reboot helps. */
export const breakKubelet = (hosts, name) => hosts.machine(name).running.delete('kubelet');
