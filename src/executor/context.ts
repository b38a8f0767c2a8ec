// What the actions of one run share.
import pLimit from 'p-limit';
import { OverkubeError } from '../core/errors.js';
import type { Run } from '../core/run.js';
import { parseVersion } from '../model/software/versions.js';
import { type ClusterRecord, type Machine, type Member, nodeKey } from '../model/state.js';
import { Controllers } from '../node/access/controllers.js';
import type { Fleet } from '../node/access/fleet.js';
import type { ControllerNode } from '../node/kubeadm/control-plane.js';
import { Watchers } from '../node/kubeadm/watchers.js';
import type { NodeSetup } from '../node/system/configure.js';
import { inspectSystem, systemProblems, systemWarnings } from '../node/system/system.js';
import type { SettingsSource } from '../planner/applied-settings.js';
import type { Situation } from '../planner/situation.js';
import type { Infrastructure, Provider, Writer } from '../providers/provider.js';
import { Admission } from './nodes/admission.js';

// A machine that is up answers at once. This covers an sshd that restarts, or a hop that has to be replaced.
const PATIENCE_SECONDS = 45;
// Each join is a burst of requests to the API servers.
const JOINS_AT_ONCE = 50;
/** Enough workers to keep the joins busy. More would only crowd the mirrors, and this process's memory. */
const INSTALLS_AT_ONCE = 200;

export interface Execution {
  run: Run;
  spec: Situation['spec'];
  fleet: Fleet;
  provider: Provider;
  writer: Writer;
  record: ClusterRecord;
  controllers: Controllers;
  admission: Admission;
  watchers: Watchers;
  installInTurn: ReturnType<typeof pLimit>;
  joinInTurn: ReturnType<typeof pLimit>;
  /** The hostnames of the nodes that this run has taken out of service. */
  outOfService: Set<string>;
  /** By machine id. */
  setups: Map<string, NodeSetup>;
  /** By machine id, for those that have downloaded what they need: whether it takes a drain. */
  downloaded: Map<string, boolean>;
  warnOnce(code: string, message: string, repeated?: boolean): void;
}

export function startExecution(
  { run, spec, fleet, provider }: Pick<Execution, 'run' | 'spec' | 'fleet' | 'provider'>,
  infrastructure: Infrastructure,
): Execution {
  const { record, machines } = infrastructure;
  if (!record) {
    throw new OverkubeError('cloud', "The cluster's record vanished while the lock was held.", {
      hint: 'Run the command again.',
    });
  }
  const writer = infrastructure.writer();
  const controllers = new Controllers({ run, fleet }, () => [...writer.machines.values()]);
  const warned = new Set<string>();
  fleet.patienceSeconds = PATIENCE_SECONDS;
  return {
    ...{ run, spec, fleet, provider, writer, record, controllers },
    admission: new Admission(run, spec, controllers, machines),
    watchers: new Watchers(run, {
      hosts: () => controllers.running().map((machine) => fleet.host(machine)),
      size: () => writer.machines.size,
      isRestored: () => record.annotations.restoring !== undefined,
    }),
    installInTurn: pLimit(INSTALLS_AT_ONCE),
    joinInTurn: pLimit(JOINS_AT_ONCE),
    outOfService: new Set(),
    setups: new Map(),
    downloaded: new Map(),
    warnOnce(code, message, repeated) {
      if (!warned.has(message)) run.emit({ type: 'warning', code, message, repeated });
      warned.add(message);
    },
  };
}

/** The machine as the run now knows it, by its node's key or as a member. */
export function machineOf({ writer }: Execution, node: string | Member): Machine {
  const key = typeof node === 'string' ? node : nodeKey(node);
  const machine = writer.machines.get(key);
  if (!machine) throw new Error(`An action ran for the node ${key}, which has no machine.`);
  return machine;
}

export function addressOf(machine: Machine): string {
  if (machine.address === undefined) throw new OverkubeError('cloud', `${machine.hostname} has no address.`);
  return machine.address;
}

export function desiredNode(
  { spec, writer, record }: Execution,
  member: Member,
): SettingsSource & Pick<Execution, 'spec'> {
  return { spec, member, foundation: writer.foundation(), clusterId: record.id };
}

export async function setupOf(execution: Execution, member: Member): Promise<NodeSetup> {
  const machine = machineOf(execution, member);
  const known = execution.setups.get(machine.id);
  if (known) return known;
  // A step that needs the first boot to have ended waits for that itself.
  const facts = await inspectSystem(execution.fleet.host(machine));
  const [problem] = systemProblems(facts);
  if (problem) throw new OverkubeError('refused', `${machine.hostname} ${problem}.`, { hint: 'Choose another image.' });
  const { kubernetes } = execution.spec;
  // It was shown when the node got this version.
  const repeated = machine.annotations.kubernetes === parseVersion(kubernetes).text || undefined;
  for (const warning of systemWarnings(facts, kubernetes)) execution.warnOnce('cgroup-v1', warning, repeated);
  const setup = { ...desiredNode(execution, member), facts };
  execution.setups.set(machine.id, setup);
  return setup;
}

export function kubeadmNode(execution: Execution, member: Member): ControllerNode {
  const { spec, writer, record } = execution;
  const machine = machineOf(execution, member);
  const addresses = { address: addressOf(machine), ipv6Address: machine.ipv6Address };
  return { spec, member, ...addresses, endpoint: writer.foundation().endpoint, clusterId: record.id };
}
