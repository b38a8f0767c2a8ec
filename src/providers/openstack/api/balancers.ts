// An Octavia balancer takes one change at a time, so each step waits for it, looks, and does the next thing.
import { z } from 'zod';
import { type Cloud, CloudError, hasStatus, ignored } from '../../../clients/openstack/cloud.js';
import { OverkubeError } from '../../../core/errors.js';
import { settle } from '../../../core/graph.js';
import { API_PORT, type Surroundings, WORLD } from '../../../model/network/security.js';
import { OVN_MONITORS } from './capabilities.js';
import { type Project, whileBusy } from './project.js';
import { type Balancer, balancerSchema, under } from './schemas.js';

const ALLOWED_CIDRS = '2.12';
/** Watches and log streams are quiet for far longer than the default of 50 s. */
const IDLE_MILLISECONDS = 4 * 3600 * 1000;
const TIMEOUTS = '2.1';
const PENDING_SECONDS = 900;
const SETBACKS = 12;
/** How often parts in ERROR are made anew before the run gives up. */
const REMAKES = 3;

const partSchema = z.object({ id: z.string(), provisioning_status: z.string().nullish() });
const listenerSchema = partSchema.extend({ allowed_cidrs: z.array(z.string()).nullish() });
const poolSchema = partSchema.extend({ healthmonitor_id: z.string().nullish() });
const memberSchema = partSchema.extend({ address: z.string() });
const quotaSchema = z.object({ load_balancer: z.number().nullish(), loadbalancer: z.number().nullish() });

type Clients = Pick<Surroundings, 'access' | 'cidr'>;
type Part = z.output<typeof partSchema>;

interface Step {
  what: string;
  /** Set where it deletes a part in ERROR, which a later step makes anew. */
  failed?: boolean;
  send(): Promise<unknown>;
}

export const lbaas = (...path: string[]): string[] => ['lbaas', ...path];
const sameSet = (a: string[], b: string[]): boolean => a.toSorted().join() === b.toSorted().join();

const hasFailed = (part: Part): boolean => part.provisioning_status === 'ERROR';

/** A part can fail alone, while its balancer goes back to ACTIVE. */
function discard(cloud: Cloud, what: string, ...path: string[]): Step {
  return { what, failed: true, send: () => cloud.loadBalancer.delete(lbaas(...path)) };
}

export async function balancerLimit(cloud: Cloud): Promise<number | null | undefined> {
  const quota = await cloud.loadBalancer.get(lbaas('quotas', cloud.projectId), under('quota', quotaSchema));
  return quota.load_balancer ?? quota.loadbalancer;
}

/** With OVN the controllers see the client's address, so their security group does this job. */
function allowedCidrs({ access, cidr }: Clients, provider: string): string[] {
  return provider === 'ovn' || access.api.includes(WORLD) ? [] : [...new Set([...access.api, cidr])];
}

/** Says why this Octavia is too old to front the API as the file asks, if it is. */
export async function shortfallOf(project: Project, clients: Clients, provider: string): Promise<string | undefined> {
  const octavia = project.cloud.loadBalancer;
  const ovn = provider === 'ovn';
  if (!ovn && allowedCidrs(clients, provider).length === 0) return undefined;
  const [what, version] = ovn ? ['The provider ovn', OVN_MONITORS] : ['api.allowedCidrs', ALLOWED_CIDRS];
  if (await octavia.supports(version)) return undefined;
  return `${what} needs Octavia API ${version}, and the cloud offers ${(await octavia.versions()).max}.`;
}

/** The next thing that the listener, the pool or the monitor lacks. */
export async function nextStep(project: Project, clients: Clients, balancer: Balancer): Promise<Step | undefined> {
  const octavia = project.cloud.loadBalancer;
  const [[knownListener], [knownPool]] = [balancer.listeners, balancer.pools];
  const [listener, pool] = await settle([
    knownListener && octavia.get(lbaas('listeners', knownListener.id), under('listener', listenerSchema)),
    knownPool && octavia.get(lbaas('pools', knownPool.id), under('pool', poolSchema)),
  ]);
  const ovn = balancer.provider === 'ovn';
  const cidrs = allowedCidrs(clients, balancer.provider);
  const add = (what: string, fields: object): Step => ({
    what,
    send: () => octavia.post(lbaas(`${what}s`), { [what]: { name: balancer.name, ...fields } }, ignored),
  });
  if (listener && hasFailed(listener)) return discard(project.cloud, 'listener', 'listeners', listener.id);
  if (pool && hasFailed(pool)) return discard(project.cloud, 'pool', 'pools', pool.id);
  if (!listener) {
    const timed = !ovn && (await octavia.supports(TIMEOUTS));
    return add('listener', {
      loadbalancer_id: balancer.id,
      default_pool_id: pool?.id,
      protocol: 'TCP',
      protocol_port: API_PORT,
      allowed_cidrs: cidrs.length > 0 ? cidrs : undefined,
      ...(timed ? { timeout_client_data: IDLE_MILLISECONDS, timeout_member_data: IDLE_MILLISECONDS } : {}),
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
  const monitor = await octavia.get(lbaas('healthmonitors', pool.healthmonitor_id), under('healthmonitor', partSchema));
  if (hasFailed(monitor)) return discard(project.cloud, 'healthmonitor', 'healthmonitors', monitor.id);
  if (sameSet(listener.allowed_cidrs ?? [], cidrs)) return undefined;
  const body = { listener: { allowed_cidrs: cidrs } };
  return { what: 'allowed ranges', send: () => octavia.put(lbaas('listeners', listener.id), body, ignored) };
}

/** The next thing that the pool needs in order to send to exactly these nodes. */
export async function nextMemberStep(
  cloud: Cloud,
  { pools: [pool] }: Balancer,
  members: { address: string }[],
): Promise<Step | undefined> {
  const path = ['pools', pool?.id ?? '', 'members'];
  const there = pool ? await cloud.loadBalancer.list(lbaas(...path), 'members', memberSchema) : [];
  const failed = there.find(hasFailed);
  if (failed) return discard(cloud, `member ${failed.address}`, ...path, failed.id);
  const addresses = (all: { address: string }[]): string[] => all.map(({ address }) => address);
  if (sameSet(addresses(there), addresses(members))) return undefined;
  return { what: 'members', send: () => cloud.loadBalancer.put(lbaas(...path), { members }, ignored) };
}

function findBalancer(cloud: Cloud, id: string): Promise<Balancer | undefined> {
  return cloud.loadBalancer.find(lbaas('loadbalancers', id), under('loadbalancer', balancerSchema));
}

/** Waits while it is pending, and gives undefined once it is gone. */
async function atRest({ run, cloud }: Project, id: string): Promise<Balancer | undefined> {
  const wait = {
    what: `load balancer ${id}`,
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

export async function activeBalancer(project: Project, id: string): Promise<Balancer> {
  const balancer = await atRest(project, id);
  if (balancer?.provisioning_status === 'ACTIVE') return balancer;
  throw new OverkubeError('cloud', `Load balancer ${id} is ${balancer?.provisioning_status ?? 'gone'}.`, {
    hint: "Run the same command again to make a new one. If that fails too, tell the cloud's operator.",
  });
}

async function converge(
  project: Project,
  id: string,
  next: (balancer: Balancer) => Promise<Step | undefined>,
): Promise<void> {
  const remakes = new Map<string, number>();
  for (let steps = 1; ; steps++) {
    const step = await next(await activeBalancer(project, id));
    if (!step) return;
    if (step.failed) remakes.set(step.what, (remakes.get(step.what) ?? 0) + 1);
    if ((remakes.get(step.what) ?? 0) > REMAKES) {
      throw new OverkubeError('cloud', `The ${step.what} of load balancer ${id} goes to ERROR each time it is made.`, {
        hint: "Tell the cloud's operator, since only Octavia's log has the reason. Then run the same command again.",
      });
    }
    if (steps > SETBACKS + 4) throw new OverkubeError('cloud', `Load balancer ${id} does not keep its ${step.what}.`);
    await step.send().catch(async (error: unknown) => {
      const passing = hasStatus(error, 409) || (error instanceof CloudError && error.outcomeUnknown);
      if (!passing || steps > SETBACKS) throw error;
      await project.run.sleep(500 * steps);
    });
  }
}

export async function deleteBalancer(project: Project, id: string): Promise<void> {
  const { run, cloud } = project;
  if (!(await atRest(project, id))) return;
  const options = { query: { cascade: true } };
  await whileBusy(run, PENDING_SECONDS, () => cloud.loadBalancer.delete(lbaas('loadbalancers', id), options));
  const left = await atRest(project, id);
  if (!left) return;
  throw new OverkubeError('cloud', `Load balancer ${id} could not be deleted: it is ${left.provisioning_status}.`, {
    hint: "Run the same command again. If it fails again, tell the cloud's operator.",
  });
}

export function configureBalancer(project: Project, id: string, clients: Clients): Promise<void> {
  return converge(project, id, (balancer) => nextStep(project, clients, balancer));
}

export function setMembers(
  project: Project,
  id: string,
  subnetId: string,
  nodes: { name: string; address: string }[],
): Promise<void> {
  const { cloud } = project;
  const members = nodes.map((node) => ({ ...node, protocol_port: API_PORT, subnet_id: subnetId }));
  return converge(project, id, (balancer) => nextMemberStep(cloud, balancer, members));
}
