import type { Resource } from '../resource.js';
import { extraPort } from './extra-port.js';
import { floatingIp } from './floating-ip.js';
import { ipv6Subnet } from './ipv6-subnet.js';
import { loadBalancer } from './load-balancer.js';
import { madeByKubernetes } from './made-by-kubernetes.js';
import { network } from './network.js';
import { port } from './port.js';
import { record } from './record.js';
import { router } from './router.js';
import { securityGroup } from './security-group.js';
import { server } from './server.js';
import { serverGroup } from './server-group.js';
import { dataVolume } from './storage/data-volume.js';
import { rootVolume } from './storage/root-volume.js';
import { volume } from './storage/volume.js';
import { virtualIp } from './virtual-ip.js';

/** Each after those that it stands on. Plans list them in this order, and deletions are worked out in the reverse. */
export const RESOURCES: Resource<unknown>[] = [
  record,
  network,
  ipv6Subnet,
  router,
  securityGroup,
  virtualIp,
  serverGroup,
  port,
  extraPort,
  floatingIp,
  loadBalancer,
  volume,
  rootVolume,
  dataVolume,
  madeByKubernetes,
  server,
];
