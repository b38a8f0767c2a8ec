// The cluster's resources as a run changes them: what was observed, and what its actions have made since.
import pLimit from 'p-limit';
import { once } from '../../core/graph.js';
import type { Group } from '../../model/network/security.js';
import { type Machine, type Member, nodeKey } from '../../model/state.js';
import { listVolumes } from './api/lists.js';
import { portBatcher } from './api/port-batches.js';
import type { Project } from './api/project.js';
import type { Router, SecurityGroup, Volume } from './api/schemas.js';
import { Servers } from './api/servers.js';
import { Volumes } from './api/volumes.js';
import { zoneOf } from './blueprints.js';
import { attachedApiIp, type PrivateEndpoint, privateEndpointOf } from './state/endpoint.js';
import { machineOf, whereaboutsOf } from './state/machines.js';
import { type Facts, writeMark } from './state/marks.js';
import { groupsOf, type Observed } from './state/observed.js';

/** For what an earlier action has made, or the observation found. */
export function present<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`An action ran before there was ${what}.`);
  return value;
}

export class Live {
  readonly servers: Servers;
  readonly volumes: Volumes;
  /** By node key. */
  readonly machines: Map<string, Machine>;
  readonly groups: Partial<Record<Group, SecurityGroup>>;
  /** By the mark of each. */
  readonly serverGroupIds = new Map<string, string>();
  /** A root volume by its node's key, and a data volume by that and its slot. */
  readonly newVolumes = new Map<string, Volume>();
  readonly createPortInBatch: ReturnType<typeof portBatcher>;
  readonly listVolumesAgain = once(() => listVolumes(this.project.cloud));
  router: Router | undefined;
  /** The request that connects the router, which two actions may wait for. */
  linking: Promise<unknown> | undefined;
  balancerId: string | undefined;
  endpoint: PrivateEndpoint | undefined;
  floatingAddress: string | undefined;
  /** A balancer takes one change at a time. */
  readonly balancerInTurn = pLimit(1);

  /** `observed` is this run's own, and its layout and nodes are kept up to date. */
  constructor(
    readonly project: Project,
    readonly observed: Observed,
    machines: Machine[],
    /** Ends the renewal of the lock, which is in the record. */
    readonly beforeRecordGoes: () => Promise<void>,
  ) {
    const { owned } = observed;
    this.createPortInBatch = portBatcher(project);
    this.servers = new Servers(project);
    this.volumes = new Volumes(project);
    this.machines = new Map(machines.map((machine) => [nodeKey(machine), machine]));
    this.groups = groupsOf(observed);
    for (const { name, id } of owned.serverGroups.toReversed()) this.serverGroupIds.set(name, id);
    this.router = owned.routers[0];
    this.balancerId = observed.endpointKind === 'octavia' ? owned.balancers[0]?.id : undefined;
    this.endpoint = privateEndpointOf(observed);
    this.floatingAddress = attachedApiIp(observed)?.floating_ip_address;
  }

  /** The text of the mark for a new resource. */
  mark(kind: string, facts?: Facts): string {
    return writeMark(this.project.spec.name, present(this.observed.record, 'a record').id, kind, facts);
  }

  /** Where a new server goes. Nova may refuse volumes from another zone, so one without a zone follows its disks. */
  async zoneFor(member: Member): Promise<string | undefined> {
    const [disk] = this.observed.nodes.of(nodeKey(member)).dataVolumes;
    if (!disk || zoneOf(member)) return zoneOf(member);
    const { cinder, computeZones } = await this.project.capabilities();
    return (cinder?.zones.length ?? 0) > 1 ? computeZones.find((zone) => zone === disk.availability_zone) : undefined;
  }

  /** Brings a node's machine in line with its parts. It stays the same object while it is the same server. */
  refresh(node: string): void {
    const { spec, nodes, layout } = this.observed;
    const [parts, known] = [nodes.of(node), this.machines.get(node)];
    if (known && known.serverId === parts.server?.id) {
      Object.assign(known, whereaboutsOf(parts, layout));
    } else if (parts.server) {
      this.machines.set(node, present(machineOf(spec, parts, layout), 'a server'));
    }
  }
}
