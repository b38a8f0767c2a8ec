import { type Connection, type Dial, type Target, Unreachable } from '../../clients/ssh/connection.js';
import { sshDial } from '../../clients/ssh/dial.js';
import { type Identity, identityOf, loadIdentity } from '../../clients/ssh/identity.js';
import { knownHostKeys } from '../../clients/ssh/known-hosts.js';
import { hasCode, OverkubeError } from '../../core/errors.js';
import { once } from '../../core/graph.js';
import type { Run } from '../../core/run.js';
import { hostKeysOf } from '../../model/annotations.js';
import { sshUser } from '../../model/settings.js';
import { type Machine, mayBeRunning } from '../../model/state.js';
import type { Spec } from '../../spec/schema.js';
import { SshHost } from './ssh-host.js';

async function firstToAnswer(hops: SshHost[]): Promise<Connection> {
  try {
    return await Promise.any(hops.map((hop) => hop.tryConnect()));
  } catch (error) {
    const causes: unknown[] = error instanceof AggregateError ? error.errors : [];
    throw (
      causes.find((cause) => hasCode(cause, 'host-key', 'input')) ??
      new Unreachable('no controller answers to pass the connection on')
    );
  }
}

/** For a run on the nodes' own network, which reaches each machine at its own address. */
export interface Inside {
  privateKey: string;
  /** Its line in a node's authorized keys. */
  keyLine: string;
}

/** The SSH connections of one run, and the way to each machine: direct, through the bastion, or through a controller. */
export class Fleet {
  readonly identity: () => Promise<Identity>;
  /** The controllers that may carry connections to other machines now. */
  hops: () => Machine[] = () => [];
  /** How long a machine that should be up may take to answer. */
  patienceSeconds = 3;
  readonly #dial: Dial;
  readonly #hosts = new Map<string, SshHost>();
  readonly #machines = new Map<string, Machine>();
  readonly #closing = new AbortController();

  constructor(
    private readonly run: Run,
    private readonly spec: Spec,
    dial?: Dial,
    readonly inside?: Inside,
  ) {
    this.identity = once(async () => (inside ? identityOf(inside.privateKey) : loadIdentity(spec, run.env)));
    this.#dial = dial ?? sshDial(this.identity);
  }

  #host(key: string, target: Target, via: () => Promise<Connection | undefined>): SshHost {
    const open = async (): Promise<Connection> => {
      if (this.#closing.signal.aborted) throw new OverkubeError('interrupted', 'The run has ended.');
      return this.#dial(target, await via(), this.#closing.signal);
    };
    const host = this.#hosts.get(key) ?? new SshHost(this.run, target, open, () => this.patienceSeconds);
    this.#hosts.set(key, host);
    return host;
  }

  async #throughBastion(): Promise<Connection | undefined> {
    const { bastion, knownHostsFile } = this.spec.ssh;
    if (!bastion) return undefined;
    const { address, port, hostKey, user = sshUser(this.spec) } = bastion;
    const keys = hostKey ? [hostKey] : knownHostsFile ? await knownHostKeys(knownHostsFile, address, port) : [];
    if (keys.length === 0) {
      throw new OverkubeError('input', `The host key of the bastion ${address} is not known.`, {
        hint: 'Set ssh.bastion.hostKey, or ssh.knownHostsFile to a file that has it.',
      });
    }
    const target = { name: 'the bastion', address, port, user, hostKeys: () => keys };
    return this.#host('bastion', target, async () => undefined).tryConnect();
  }

  /** A machine that is reached at its own address, or through the bastion. */
  direct({
    name,
    address,
    port,
    hostKeys,
  }: {
    name: string;
    address: string;
    port: number;
    hostKeys: string[];
  }): SshHost {
    const target = { name, address, port, user: sshUser(this.spec), hostKeys: () => hostKeys };
    return this.#host(`${address} ${port} ${hostKeys.join()}`, target, () => this.#throughBastion());
  }

  #throughController(): Promise<Connection> {
    const hops = this.hops().filter((machine) => machine.access && mayBeRunning(machine));
    return firstToAnswer(hops.map((machine) => this.host(machine)));
  }

  host(machine: Machine): SshHost {
    const { address, port } = (this.inside ? undefined : machine.access) ?? {
      address: machine.address ?? '',
      port: 22,
    };
    if (!address)
      throw new OverkubeError('host', `${machine.hostname} has no address.`, { hint: 'Run `overkube apply`.' });
    this.#machines.set(machine.id, machine);
    const hostKeys = (): string[] => hostKeysOf(this.#machines.get(machine.id) ?? machine);
    const target = { name: machine.hostname, address, port, user: sshUser(this.spec), hostKeys };
    const via = async (): Promise<Connection | undefined> => {
      if (this.inside) return undefined;
      return machine.access ? this.#throughBastion() : this.#throughController();
    };
    return this.#host(`${machine.id} ${machine.hostname} ${address}`, target, via);
  }

  close(): void {
    this.#closing.abort();
    for (const host of this.#hosts.values()) host.disconnect();
  }
}
