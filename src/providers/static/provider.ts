// A cluster on machines that something else made: Heat, Terraform, or a person.

import type { Cloud } from '../../clients/openstack/cloud.js';
import { OverkubeError } from '../../core/errors.js';
import type { Run } from '../../core/run.js';
import type { Change } from '../../model/plan/change.js';
import { providerEnabled } from '../../model/provider.js';
import { type Foundation, type Machine, nodeKey } from '../../model/state.js';
import type { Fleet } from '../../node/access/fleet.js';
import type { Script } from '../../node/access/script.js';
import type { SpecWith } from '../../spec/schema.js';
import { liveHolder } from '../claims.js';
import { newClusterId } from '../cluster-id.js';
import { readRun } from '../last-run.js';
import { readCapabilities } from '../openstack/api/capabilities.js';
import {
  destroyedMeanwhile,
  type Infrastructure,
  type InfrastructureDiff,
  type Lock,
  type Provider,
} from '../provider.js';
import { attempt, HostAccess } from './access.js';
import { explained, hostProblems } from './checks.js';
import { networkIds, readConsole } from './cloud-facts.js';
import { endpointOf, fileProblems } from './endpoint.js';
import { holderOfToken, Lease } from './lease.js';
import { accessOf, identityProblems, type MatchedHosts, machineOf, placeOf, presentHosts } from './matching.js';
import { type Observation, observe } from './observe.js';
import { type Entry, isInUse, newRecord } from './record.js';
import { forget, readLastRun, readLease, readMark, removeLease } from './scripts.js';
import { teardownDiff } from './teardown.js';
import { enrollment, staticWriter } from './writer.js';

/** The record follows a node's SSH address and key, so that the node can be reached once it has left the file. */
function reachChanges({ listed }: MatchedHosts): Change[] {
  return listed.flatMap(({ host, known }): Change[] => {
    if (!isInUse(known)) return [];
    const fields = Object.entries(accessOf(host))
      .map(([name, to]) => ({ name, from: known[name]?.toString(), to: to?.toString() }))
      .filter(({ from, to }) => from !== to);
    const { hostname: name, role } = host;
    return fields.length > 0 ? [{ action: 'update', kind: 'host', name, role, node: name, fields }] : [];
  });
}

class StaticProvider implements Provider {
  readonly #access: HostAccess;
  #lease: Lease | undefined;
  #hadRecord = false;

  constructor(
    private readonly run: Run,
    private readonly spec: SpecWith<'name'>,
    fleet: Fleet,
    private readonly cloud: () => Promise<Cloud>,
  ) {
    this.#access = new HostAccess(run, spec, fleet, async (serverId) => readConsole(await cloud(), serverId));
  }

  async observe(): Promise<Infrastructure> {
    const seen = await this.#read();
    const { stored, listed } = seen;
    await Promise.all(listed.map(({ host, known }) => host.hostKey ?? this.#access.findKey(host, known)));
    const hosts = listed.map(({ host }) => host);
    const [machines, foundation] = await Promise.all([this.#machines(seen), this.#foundation(hosts)]);
    const record = stored && { id: stored.id, retired: stored.retired, annotations: { ...stored.notes } };
    this.#hadRecord = stored !== undefined;
    return {
      target: undefined,
      record,
      machines,
      foundation,
      plannedFoundation: foundation,
      endpointInDoubt: false,
      outdated: () => [],
      // A host stays in the record until its removal has ended, so nothing outlives one unaccounted for.
      isVacant: () => false,
      isGone: async () => false,
      lockHolder: () => this.#lockHolder(seen),
      lastRun: async () => readRun(await this.#askAll(seen, 'read the last run', readLastRun)),
      capabilities: async () =>
        providerEnabled(this.spec) ? readCapabilities(await this.cloud(), this.spec) : undefined,
      madeByKubernetesSince: async () => [],
      strandedVolumes: async () => [],
      shapeOf: async () => undefined,
      diff: (desired) =>
        desired.cluster ? this.#diff(seen, machines, desired.adopts) : teardownDiff(this.#access, seen),
      writer: () => {
        if (!this.#lease || !stored || !record) throw new Error('The hosts were observed before the lock was taken.');
        return staticWriter({
          ...seen,
          run: this.run,
          access: this.#access,
          lease: this.#lease,
          stored,
          record,
          machines,
          foundation,
        });
      },
    };
  }

  async lock(): Promise<Lock> {
    const { replicas, listed, stored: before } = await this.#read();
    if (this.#hadRecord && !before) throw destroyedMeanwhile(this.spec.name);
    const controllers = listed.map(({ host }) => host).filter((host) => host.controlPlane);
    const reached = replicas.map((entry) => ({ entry, host: this.#access.lastingHost(entry) }));
    const lease = await Lease.take(this.run, reached, controllers, before);
    try {
      const stored = (await this.#read()).stored ?? newRecord(this.spec.name, newClusterId(this.spec.name));
      // Written even if it is there: this repairs stale copies, and outranks what a killed run left on a minority.
      await lease.write({ ...stored, revision: stored.revision + 1 });
    } catch (error) {
      await lease.release();
      throw error;
    }
    this.#lease = lease;
    const withdraw = async (): Promise<void> => {
      if (before) return;
      await lease.end();
      await Promise.allSettled(reached.map(({ host }) => host.read('remove the record', forget)));
    };
    return { release: () => lease.release(), withdraw, noteRun: (tag) => lease.noteRun(tag) };
  }

  async lockHolder(): Promise<string | undefined> {
    return this.#lockHolder(await this.#read());
  }

  async unlock(): Promise<string[]> {
    const { replicas } = await this.#read();
    const answers = await Promise.all(
      replicas.map((entry) => this.#access.host(entry).read('remove the lock', removeLease())),
    );
    return [...new Set(answers.map((answer) => answer.trim()))].filter(Boolean).map(holderOfToken);
  }

  async consoleLog({ serverId }: Machine, lines: number): Promise<string> {
    if (serverId === undefined) return '';
    // A user who gave the host keys may have no login to the cloud.
    return this.cloud()
      .then((cloud) => readConsole(cloud, serverId, lines))
      .catch(() => '');
  }

  /** Without a record, a silent controller may be the one that has it, so the cluster cannot be taken for new. */
  async #read(): Promise<Observation> {
    const seen = await observe(this.spec, this.#access);
    const [first] = seen.failures;
    if (seen.stored || (!first && seen.replicas.length > 0)) return seen;
    if (!first) {
      throw new OverkubeError('input', '`hosts` lists no controller.', {
        hint: 'The controllers hold the record of the cluster, so at least one must be listed.',
      });
    }
    const workers = seen.listed.filter(({ host }) => !host.controlPlane && !host.viaController);
    await Promise.all(workers.map(({ host }) => this.#access.findKey(host, undefined)));
    const answering = seen.listed.filter(({ host }) => seen.replicas.includes(host));
    const checkable = [...answering, ...workers.filter(({ host }) => host.hostKey || !host.serverId)];
    const others = await hostProblems(this.spec, this.#access, checkable, 'unknown');
    throw new OverkubeError(first.code, 'Not every controller in `hosts` can be read, and none has given a record.', {
      problems: [...seen.failures.map(({ message }) => ({ message: explained(message) })), ...others],
      hint: "Check the hosts' addresses and keys, ssh.user and ssh.identityFile.",
    });
  }

  /** The answers of the controllers that give one. */
  async #askAll({ replicas }: Observation, title: string, script: Script): Promise<string[]> {
    const answers = await Promise.all(
      replicas.map((entry) => attempt(async () => this.#access.host(entry).read(title, script))),
    );
    return answers.flatMap(({ value }) => value?.trim() ?? []);
  }

  async #lockHolder(seen: Observation): Promise<string | undefined> {
    // Each controller has already judged the expiry.
    return liveHolder(await this.#askAll(seen, 'read the lock', readLease), -1);
  }

  #machines(seen: Observation): Promise<Machine[]> {
    return Promise.all(
      presentHosts(seen).map(async (host) => {
        if (!seen.dropped.includes(host)) return machineOf(host);
        const { error } = await attempt(async () => this.#access.host(host).read('read the mark', readMark));
        // One missed probe proves nothing. Kubernetes may still hear from it, and then it is drained.
        return error ? { ...machineOf(host, 'error'), fault: 'it does not answer SSH' } : machineOf(host);
      }),
    );
  }

  async #foundation(hosts: Entry[]): Promise<Foundation | undefined> {
    const endpoint = endpointOf(this.spec, hosts);
    const controller = hosts.find((host) => host.controlPlane);
    if (!endpoint || !controller) return undefined;
    const ids = providerEnabled(this.spec) && (await networkIds(await this.cloud(), this.spec, controller));
    return { endpoint, mtu: this.spec.network.mtu, cidr: this.spec.network.cidr, ...ids };
  }

  async #diff(seen: Observation, machines: Machine[], adopts = false): Promise<InfrastructureDiff> {
    const { stored, listed } = seen;
    const hosts = listed.map(({ host }) => host);
    const problems = [
      ...fileProblems(this.spec, hosts, stored),
      ...identityProblems(seen),
      ...(await hostProblems(this.spec, this.#access, listed, stored, adopts)),
    ];
    const keys = new Map(hosts.map((host) => [placeOf(host), host.hostKey]));
    for (const machine of machines) {
      const hostKey = keys.get(nodeKey(machine));
      if (hostKey !== undefined) machine.annotations.hostKey ??= hostKey;
    }
    const silent = machines.filter(({ state }) => state === 'error');
    const warnings = [
      ...seen.failures.map(({ message }) => ({ code: 'controller-unread', message })),
      ...silent.map(({ hostname: node }) => ({
        code: 'host-unreachable',
        node,
        message: `${node} does not answer SSH. If that stays so, it can be neither reset nor powered off: make sure that it is off, since its pods are given to other nodes.`,
      })),
    ];
    const actions = enrollment(seen, reachChanges(seen));
    return { actions, problems, warnings, obstacles: [], usage: [], totals: { nodes: listed.length } };
  }
}

export function staticProvider(run: Run, spec: SpecWith<'name'>, fleet: Fleet, cloud: () => Promise<Cloud>): Provider {
  return new StaticProvider(run, spec, fleet, cloud);
}
