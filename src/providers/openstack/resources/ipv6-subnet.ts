// The IPv6 subnet on the cluster's own network, and its link to the router. Both go with the IPv4 ones.
import { FOUNDATION } from '../../../model/plan/milestones.js';
import { operation } from '../../operation.js';
import { subnets } from '../api/neutron.js';
import { type Live, present } from '../live.js';
import { type Resource, ready } from '../resource.js';
import { addInterface, isLinked } from './router.js';

/** With no address mode, Neutron picks each address and the config drive tells it, so nothing waits for a router. */
const create = operation<Live, undefined>('ipv6-subnet.create', async (live) => {
  const { project, observed } = live;
  const place = present(observed.layout.ipv6, 'an IPv6 range');
  place.subnet = await project.run.task('create-subnet', 'create the IPv6 subnet', undefined, () =>
    subnets.create(project, {
      name: `${project.spec.name}-ipv6`,
      description: live.mark('ipv6-subnet'),
      network_id: present(observed.layout.network, 'a network').id,
      ip_version: 6,
      cidr: place.cidr,
      enable_dhcp: false,
    }),
  );
});

const link = operation<Live, undefined>('ipv6-subnet.link', (live) =>
  live.project.run.task('link-router', 'connect the IPv6 subnet', undefined, () =>
    addInterface(live, present(live.observed.layout.ipv6?.subnet, 'an IPv6 subnet').id),
  ),
);

export const ipv6Subnet: Resource = {
  operations: [create, link],
  diff({ observed, desired, diff }) {
    const { spec, layout, owned } = observed;
    if (!desired.cluster || !layout.own || !layout.ipv6) return;
    const [{ subnet, cidr }, [router], name] = [layout.ipv6, owned.routers, `${spec.name}-ipv6`];
    if (!subnet) {
      const change = { action: 'create', kind: 'subnet', name: `${name} (${cidr})` } as const;
      const milestones = [ready('subnet'), FOUNDATION];
      diff.add(create(name, undefined, { change, after: [ready('network')], milestones }), 'subnets');
    }
    if (layout.externalId === undefined || (router && isLinked(observed, router.id, subnet?.id))) return;
    const change = subnet && ({ action: 'update', kind: 'subnet', name, reason: 'it is not connected' } as const);
    const after = ['router', 'subnet', 'router-link'].map(ready);
    diff.add(link(name, undefined, { change, after, milestones: [FOUNDATION] }), 'ports');
  },
};
