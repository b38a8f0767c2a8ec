// SSH to the fake cloud's servers. No script is run: each is answered by the name of its step.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { type ApiTransport, NoReply } from '../../src/clients/kubernetes/transport.js';
import { type Command, type Connection, type Dial, Unreachable } from '../../src/clients/ssh/connection.js';
import { generateKey, keyData } from '../../src/clients/ssh/keys.js';
import { OverkubeError } from '../../src/core/errors.js';
import { type FakeCloud, Killed } from '../fake-cloud/index.js';
import { serve } from '../fake-kubernetes/index.js';
import { apiRoute } from '../fake-kubernetes/route.js';
import { CLUSTER_STEPS } from './cluster-steps.js';
import { DIAGNOSIS_STEPS } from './diagnosis-steps.js';
import { ETCD_STEPS } from './etcd-steps.js';
import { KUBEADM_STEPS } from './kubeadm-steps.js';
import { ROTATION_STEPS } from './rotation-steps.js';
import { STORE_STEPS } from './store-steps.js';
import { SYSTEM_STEPS } from './system-steps.js';
import { isWrite, valuesOf } from './values.js';
import { emptyState, endpointAnswers, Failure, firstBoot, isUp } from './world.js';

const HANDLERS = {
  ...SYSTEM_STEPS,
  ...KUBEADM_STEPS,
  ...ETCD_STEPS,
  ...STORE_STEPS,
  ...CLUSTER_STEPS,
  ...ROTATION_STEPS,
  ...DIAGNOSIS_STEPS,
};

export interface LoggedStep {
  /** Its place in the log. */
  index: number;
  node: string;
  /** The name of its script, or a request to Kubernetes. `connect` stands for a handshake. */
  step: string;
  line: string;
  script: string;
  time: number;
  /** What the script was given. */
  values;
  /** Whether it may change the machine or the cluster. */
  write: boolean;
}

export interface HostFault {
  /** Waits this long before the rest. */
  delaySeconds?: number;
  /** The connection breaks before or after the machine acts. */
  drop?: 'before' | 'after';
  /** The client dies: this step, and all that the same run sends later to hosts or the cloud, rejects with `Killed`. */
  kill?: 'before' | 'after';
  /** The script fails with this on standard error. */
  stderr?: string;
  /** With `stderr`: the machine acts all the same, but a join does not get to write its marker. */
  acts?: boolean;
}

export const OPERATOR = generateKey();
let home: string | undefined;

/** Called at exit too, which a test runner's workers may never reach. */
export function removeOperatorHome(): void {
  if (home) rmSync(home, { recursive: true, force: true });
  home = undefined;
}

function operatorHome(): string {
  if (home) return home;
  home = mkdtempSync(join(tmpdir(), 'overkube-operator-'));
  mkdirSync(join(home, '.ssh'));
  writeFileSync(join(home, '.ssh/id_ed25519'), OPERATOR.privateKey, { mode: 0o600 });
  process.once('exit', removeOperatorHome);
  return home;
}

/** The machines behind a fake cloud's servers, and one cluster on them. `state` and the hooks may be changed at any time. */
export class FakeHosts {
  readonly log: LoggedStep[] = [];
  /** Called before each step and each handshake. */
  hook: ((step: LoggedStep) => HostFault | undefined | Promise<HostFault | undefined>) | undefined;
  /** Called when a machine has acted on a step, before the client hears of it. */
  afterStep: ((step: LoggedStep) => void) | undefined;
  /** From the first attempt to reach a machine until its sshd answers. */
  bootSeconds = 0;

  constructor(
    readonly cloud: FakeCloud,
    readonly state = emptyState(),
  ) {}

  /** The same machines in a clone of the cloud, with an empty log and no hooks. */
  clone(): FakeHosts {
    return new FakeHosts(this.cloud.clone(), structuredClone(this.state));
  }

  /** The machine behind the server that has this name now. */
  machine(name: string) {
    return [...this.state.machines.values()].find((one) => one.name === name && this.cloud.state.servers.has(one.id));
  }

  /** The API as a pod on a controller reaches it. */
  podApi(): ApiTransport {
    return {
      send: async (request) => (endpointAnswers(this) ? serve(this, request) : Promise.reject(new NoReply('refused'))),
    };
  }

  /** What an operation of the library needs. Each call stands for one client process: the agent's, with its key. */
  runOptions(agentKey?: string) {
    const { env, clock, transport } = this.cloud.runOptions();
    const client = { killed: false, agentKey };
    const send = (request) => (client.killed ? Promise.reject(new Killed()) : transport.send(request));
    const dial: Dial = (target, via) => this.#dial(target, via, client);
    return { env: { ...env, HOME: operatorHome() }, clock, transport: { send }, dial };
  }

  /** Fixed addresses answer only through another machine, unless the cloud has no floating IPs at all. */
  #machineAt(address: string, via: Connection | string | undefined) {
    const { floatingips, ports, servers } = this.cloud.state;
    const port =
      via || floatingips.size === 0
        ? [...ports.values()].find(({ fixed_ips }) => fixed_ips[0]?.ip_address === address)
        : ports.get([...floatingips.values()].find((one) => one.floating_ip_address === address)?.port_id);
    const server = servers.get(port?.device_id);
    if (server?.status !== 'ACTIVE' && !server?.guestRuns) return undefined;
    const { machines } = this.state;
    const readyAt = this.cloud.clock.now() + this.bootSeconds * 1000;
    if (!machines.has(server.id)) machines.set(server.id, firstBoot(server, port.fixed_ips[0].ip_address, readyAt));
    return machines.get(server.id);
  }

  async #begin(node: string, { step, line = '', write = undefined }, script: string, client) {
    if (client.killed) throw new Killed();
    const values = valuesOf(script);
    const entry = {
      index: this.log.length,
      node,
      step,
      line,
      script,
      values,
      write: write ?? isWrite(step, values),
      time: this.cloud.clock.now(),
    };
    this.log.push(entry);
    const fault = (await this.hook?.(entry)) ?? {};
    if (fault.delaySeconds) await this.cloud.clock.sleep(fault.delaySeconds * 1000);
    const interrupt = (moment: string) => {
      client.killed ||= fault.kill === moment;
      if (client.killed) throw new Killed();
      if (fault.drop === moment) throw new Unreachable('the connection dropped');
    };
    return { entry, fault, interrupt };
  }

  async #dial(target, via: Connection | undefined, client): Promise<Connection> {
    const { interrupt } = await this.#begin(target.name, { step: 'connect' }, '', client);
    interrupt('before');
    const machine = this.#machineAt(target.address, via ?? client.agentKey);
    if (via?.closed || !isUp(this, machine)) throw new Unreachable('no answer');
    if (!target.hostKeys().map(keyData).includes(keyData(machine.hostKey))) {
      throw new OverkubeError('host-key', `The host key of ${target.name} has changed.`);
    }
    const isLetIn = (line) =>
      client.agentKey ? line === client.agentKey : keyData(line) === keyData(OPERATOR.publicKey);
    if (target.user !== machine.user || !machine.authorizedKeys.some(isLetIn)) {
      throw new Unreachable('All configured authentication methods failed', true);
    }
    interrupt('after');

    const { boots } = machine;
    let closed = false;
    const isClosed = () => closed || via?.closed === true || machine.boots !== boots || !isUp(this, machine);
    const begin = (request) => this.#begin(machine.name, request, '', client);
    return {
      ...{ kubernetes: apiRoute(this, machine, begin, isClosed) },
      get closed() {
        return isClosed();
      },
      exec: (command) =>
        this.#exec(machine, command, client, isClosed).catch((error) => {
          closed ||= error instanceof Unreachable;
          throw error;
        }),
      forward: () => Promise.reject(new Error('The fake reaches a machine through `via` without forwarding.')),
      close: () => {
        closed = true;
      },
    };
  }

  async #exec(machine, command: Command, client, isClosed: () => boolean) {
    const { step, line, stdin, stdout } = command;
    const script = typeof stdin === 'string' ? stdin || line : gunzipSync(await buffer(stdin)).toString();
    const handler = HANDLERS[step];
    if (!handler) throw new Error(`The fake hosts do not know the step "${step}".`);
    const { entry, fault, interrupt } = await this.#begin(machine.name, command, script, client);
    interrupt('before');
    if (isClosed()) throw new Unreachable('the connection dropped');

    const result = { status: 0, stdout: '', stderr: '' };
    try {
      const skipped = fault.stderr && !fault.acts;
      const output =
        (skipped ? '' : await handler({ world: this, machine, script, step, line, values: entry.values })) ?? '';
      if (fault.stderr && /^join\/(init|worker|controller)$/.test(step)) machine.marker = 'begun';
      if (fault.stderr) throw new Failure(fault.stderr);
      if (stdout) stdout.write(output as Buffer);
      else result.stdout = typeof output === 'string' ? output : JSON.stringify(output);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      Object.assign(result, { status: 1, stderr: `${error.message}\n` });
    }
    this.afterStep?.(entry);
    interrupt('after');
    if (isClosed()) throw new Unreachable('the connection dropped');
    return result;
  }
}
