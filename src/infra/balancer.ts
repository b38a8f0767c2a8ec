// The API's Octavia balancer. It takes one change at a time, so each step waits for it, looks, and does the next thing.
import { z } from 'zod';
import { OverkubeError } from '../core/errors.js';
import { settle } from '../core/graph.js';
import { API_PORT, WORLD } from '../model/security.js';
import { nodeKey } from '../model/state.js';
import { type Cloud, CloudError, hasStatus, ignored } from '../openstack/cloud.js';
import type { Front } from './endpoint.js';
import { recordedEndpoint } from './holdings.js';
import { listBalancers } from './inventory.js';
import type { Report } from './report.js';
import { type Balancer, balancerSchema, under } from './resources.js';
import type { Scene } from './scene.js';
import { createOnce, type Session, whileBusy } from './session.js';
import type { Intent } from './site.js';

const PENDING_SECONDS = 900;
const SETBACKS = 12;
/** Watches and log streams are quiet for far longer than the default of 50 s. */
const IDLE_MILLISECONDS = 4 * 3600 * 1000;
const ALLOWED_CIDRS = '2.12';
const SOURCE_IP_PORT = '2.13';

const listenerSchema = z.object({ id: z.string(), allowed_cidrs: z.array(z.string()).nullish() });
const poolSchema = z.object({ id: z.string(), healthmonitor_id: z.string().nullish() });
const memberSchema = z.object({ address: z.string() });

interface Step {
  what: string;
  send(): Promise<unknown>;
}

const lbaas = (...path: string[]): string[] => ['lbaas', ...path];
const sameSet = (a: string[], b: string[]): boolean => a.toSorted().join() === b.toSorted().join();
const isBroken = ({ provisioning_status }: Balancer): boolean => /^(ERROR|PENDING_DELETE)$/.test(provisioning_status);
const family = (provider: string): string => (/^(octavia|amphorav\d)$/.test(provider) ? 'amphora' : provider);

/** With OVN the controllers see the client's address, so their security group does this job. */
function allowedCidrs({ session, layout }: Scene, provider: string): string[] {
  const wanted = session.spec.api.allowedCidrs;
  return provider === 'ovn' || wanted.includes(WORLD) ? [] : [...new Set([...wanted, layout.cidr])];
}

/** The next thing that the listener, the pool or the monitor lacks. */
async function nextStep(scene: Scene, balancer: Balancer): Promise<Step | undefined> {
  const octavia = scene.session.cloud.loadBalancer;
  const [[knownListener], [knownPool]] = [balancer.listeners, balancer.pools];
  const [listener, pool] = await settle([
    knownListener && octavia.get(lbaas('listeners', knownListener.id), under('listener', listenerSchema)),
    knownPool && octavia.get(lbaas('pools', knownPool.id), under('pool', poolSchema)),
  ]);
  const ovn = balancer.provider === 'ovn';
  const cidrs = allowedCidrs(scene, balancer.provider);
  const add = (what: string, fields: object): Step => ({
    what,
    send: () => octavia.post(lbaas(`${what}s`), { [what]: { name: balancer.name, ...fields } }, ignored),
  });
  if (!listener) {
    return add('listener', {
      loadbalancer_id: balancer.id,
      protocol: 'TCP',
      protocol_port: API_PORT,
      allowed_cidrs: cidrs.length > 0 ? cidrs : undefined,
      ...(ovn ? {} : { timeout_client_data: IDLE_MILLISECONDS, timeout_member_data: IDLE_MILLISECONDS }),
    });
  }
  if (!pool) {
    return add('pool', {
      listener_id: listener.id,
      protocol: 'TCP',
      lb_algorithm: ovn ? 'SOURCE_IP_PORT' : 'ROUND_ROBIN',
    });
  }
  if (!pool.healthmonitor_id) {
    const probe = ovn ? { type: 'TCP' } : { type: 'HTTPS', url_path: '/readyz' };
    return add('healthmonitor', {
      pool_id: pool.id,
      ...probe,
      delay: 3,
      timeout: 2,
      max_retries: 1,
      max_retries_down: 3,
    });
  }
  if (sameSet(listener.allowed_cidrs ?? [], cidrs)) return undefined;
  const body = { listener: { allowed_cidrs: cidrs } };
  return { what: 'allowed ranges', send: () => octavia.put(lbaas('listeners', listener.id), body, ignored) };
}

async function memberAddresses(cloud: Cloud, { pools: [pool] }: Balancer): Promise<string[]> {
  const members = pool
    ? await cloud.loadBalancer.list(lbaas('pools', pool.id, 'members'), 'members', memberSchema)
    : [];
  return members.map(({ address }) => address);
}

async function reviewNew(scene: Scene, report: Report): Promise<void> {
  const { cloud, spec } = scene.session;
  const provider = await scene.session.octaviaProvider();
  if (!provider) {
    return report.refuse('api.endpoint', 'api.endpoint is octavia, and the cloud has no Octavia that you may use.');
  }
  if (spec.api.provider && spec.api.provider !== provider) {
    return report.refuse('api.provider', `The cloud has no Octavia provider ${spec.api.provider}. It has ${provider}.`);
  }
  if (provider === 'ovn') await requireVersion(cloud, SOURCE_IP_PORT, 'api.provider', 'The provider ovn', report);
  await reviewRanges(scene, provider, report);
}

async function requireVersion(
  cloud: Cloud,
  version: string,
  path: string,
  what: string,
  report: Report,
): Promise<void> {
  if (await cloud.loadBalancer.supports(version)) return;
  const { max } = await cloud.loadBalancer.versions();
  report.refuse(
    path,
    `${what} needs Octavia API ${version}, and the cloud offers ${max}. Use api.endpoint: virtual-ip.`,
  );
}

async function reviewRanges(scene: Scene, provider: string, report: Report): Promise<void> {
  if (allowedCidrs(scene, provider).length === 0) return;
  await requireVersion(scene.session.cloud, ALLOWED_CIDRS, 'api.allowedCidrs', 'api.allowedCidrs', report);
}

export async function reviewBalancer(scene: Scene, intent: Intent, report: Report): Promise<void> {
  if (scene.endpointKind !== 'octavia') return;
  const { cloud, spec } = scene.session;
  const [balancer] = scene.held.balancers;
  const change = { kind: 'load-balancer', name: `${spec.name}-api` };
  if (!balancer) report.create(change.kind, change.name, 'load-balancers', 'ports');
  if (balancer && isBroken(balancer)) {
    report.changes.push({ ...change, action: 'replace', reason: `${balancer.id} is ${balancer.provisioning_status}` });
  }
  if (!balancer || isBroken(balancer)) return reviewNew(scene, report);
  if (spec.api.provider && family(spec.api.provider) !== family(balancer.provider)) {
    report.fixed('api.provider', balancer.provider, spec.api.provider);
  }
  const [step, members] = await settle([nextStep(scene, balancer), memberAddresses(cloud, balancer)]);
  if (step) await reviewRanges(scene, balancer.provider, report);
  const wanted = intent.members
    .filter(({ role }) => role.controlPlane)
    .map((member) => scene.nodes.get(nodeKey(member))?.port?.fixed_ips[0]?.ip_address ?? '');
  const lacking = step?.what ?? (sameSet(members, wanted) ? undefined : 'members');
  if (lacking) report.changes.push({ ...change, action: 'update', reason: `set its ${lacking}` });
}

function findBalancer(cloud: Cloud, id: string): Promise<Balancer | undefined> {
  return cloud.loadBalancer.find(lbaas('loadbalancers', id), under('loadbalancer', balancerSchema));
}

/** Waits while it is pending, and gives undefined once it is gone. */
async function atRest({ run, cloud }: Session, id: string): Promise<Balancer | undefined> {
  const wait = {
    what: '',
    seconds: PENDING_SECONDS,
    hint: "Run the same command again, or tell the cloud's operator.",
  };
  const { balancer } = await run.until(wait, async () => {
    const found = await findBalancer(cloud, id);
    const status = found?.provisioning_status ?? 'DELETED';
    wait.what = `load balancer ${id}, which is still ${status}`;
    return !status.startsWith('PENDING') && { balancer: status === 'DELETED' ? undefined : found };
  });
  return balancer;
}

async function active(session: Session, id: string): Promise<Balancer> {
  const balancer = await atRest(session, id);
  if (balancer?.provisioning_status === 'ACTIVE') return balancer;
  throw new OverkubeError('cloud', `Load balancer ${id} is ${balancer?.provisioning_status ?? 'gone'}.`, {
    hint: "Run the same command again to make a new one. If that fails too, tell the cloud's operator.",
  });
}

async function converge(
  session: Session,
  id: string,
  next: (balancer: Balancer) => Promise<Step | undefined>,
): Promise<void> {
  for (let steps = 1; ; steps++) {
    const step = await next(await active(session, id));
    if (!step) return;
    if (steps > SETBACKS + 4) throw new OverkubeError('cloud', `Load balancer ${id} does not keep its ${step.what}.`);
    await step.send().catch(async (error: unknown) => {
      const passing = hasStatus(error, 409) || (error instanceof CloudError && error.outcomeUnknown);
      if (!passing || steps > SETBACKS) throw error;
      await session.run.sleep(500 * steps);
    });
  }
}

export async function deleteBalancer(session: Session, id: string): Promise<void> {
  const { run, cloud } = session;
  if (!(await atRest(session, id))) return;
  const options = { query: { cascade: true } };
  await whileBusy(run, PENDING_SECONDS, () => cloud.loadBalancer.delete(lbaas('loadbalancers', id), options));
  const left = await atRest(session, id);
  if (!left) return;
  throw new OverkubeError('cloud', `Load balancer ${id} could not be deleted: it is ${left.provisioning_status}.`, {
    hint: "Run the same command again. If it fails again, tell the cloud's operator.",
  });
}

/** Returns as soon as the address is known, so that servers boot while the balancer does. */
export async function ensureBalancer(scene: Scene, subnetId: string): Promise<Front & { id: string }> {
  const { session, held } = scene;
  const { run, cloud, spec } = session;
  const [old] = held.balancers;
  const description = scene.mark('api');
  const create = async (): Promise<Balancer> => {
    if (old) await deleteBalancer(session, old.id);
    const loadbalancer = {
      name: `${spec.name}-api`,
      description,
      provider: await session.octaviaProvider(),
      vip_subnet_id: subnetId,
      vip_address: recordedEndpoint(held.servers)?.address,
    };
    return createOnce(
      session,
      () => cloud.loadBalancer.post(lbaas('loadbalancers'), { loadbalancer }, under('loadbalancer', balancerSchema)),
      async () => (await listBalancers(cloud, false)).find((found) => found.description === description),
    );
  };
  const made = old && !isBroken(old) ? old : await run.task('Create the load balancer', undefined, create);
  const { id, vip_address, vip_port_id } = made.vip_address && made.vip_port_id ? made : await active(session, made.id);
  return { id, address: vip_address, portId: vip_port_id };
}

export function configureBalancer(scene: Scene, id: string): Promise<void> {
  return converge(scene.session, id, (balancer) => nextStep(scene, balancer));
}

export function setMembers(
  session: Session,
  id: string,
  subnetId: string,
  nodes: { name: string; address: string }[],
): Promise<void> {
  const { cloud } = session;
  const members = nodes.map((node) => ({ ...node, protocol_port: API_PORT, subnet_id: subnetId }));
  const wanted = nodes.map(({ address }) => address);
  return converge(session, id, async (balancer) => {
    if (sameSet(await memberAddresses(cloud, balancer), wanted)) return undefined;
    const path = lbaas('pools', balancer.pools[0]?.id ?? '', 'members');
    return { what: 'members', send: () => cloud.loadBalancer.put(path, { members }, ignored) };
  });
}
