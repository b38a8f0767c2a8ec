// From nothing to a machine that answers over SSH with a host key of its own.
import { generateKey } from '../../clients/ssh/keys.js';
import { hasCode, OverkubeError } from '../../core/errors.js';
import { stageOf } from '../../model/annotations.js';
import { sshUser } from '../../model/settings.js';
import type { Machine, Member } from '../../model/state.js';
import { agentKeyDigest, agentLineIn } from '../../node/access/agent-key.js';
import { makeHostKey, switchHostKey } from '../../node/access/host-key.js';
import { answersSsh } from '../../node/access/liveness.js';
import { renderUserData } from '../../node/files/user-data.js';
import { findNode } from '../../node/kubernetes/nodes.js';
import { type Execution, machineOf } from '../context.js';

const BOOT_SECONDS = 600;
/** From the moment that Nova calls it active again. */
const REVIVAL_SECONDS = 180;
const CONSOLE_LINES = 25;

/** The agent's machines let the operators in from the start too, so that they can finish what it began. */
async function firstKeys({ spec, fleet, admission }: Execution): Promise<string[]> {
  if (!fleet.inside) return spec.ssh.authorizedKeys ?? (await fleet.identity()).publicKeys.slice(0, 1);
  const operators = spec.ssh.authorizedKeys ?? (await admission.authorizedKeys()).split('\n');
  return [...operators.filter((line) => line && !agentLineIn(line)), fleet.inside.keyLine];
}

export async function createMachine(execution: Execution, member: Member, standsIn: boolean): Promise<void> {
  const { run, spec, fleet, writer } = execution;
  const hostKey = generateKey();
  const user = sshUser(spec);
  const authorizedKeys = await firstKeys(execution);
  const interfaces = writer.interfacesOf(member);
  const agentKey = agentKeyDigest(fleet.inside?.keyLine);
  await run.task('create-machine', 'create the server', member.hostname, () =>
    writer.create(member, {
      userData: renderUserData({ hostname: member.hostname, user, authorizedKeys, hostKey, interfaces }),
      annotations: {
        stage: 'booted',
        hostKey: hostKey.publicKey,
        'set.ssh.user': user,
        ...(agentKey && { agentKey }),
        ...(standsIn && { standIn: '1' }),
      },
    }),
  );
}

export async function awaitSsh({ fleet, provider }: Execution, machine: Machine): Promise<void> {
  try {
    await fleet.host(machine).connect(BOOT_SECONDS);
  } catch (error) {
    if (!hasCode(error, 'host')) throw error;
    const log = (await provider.consoleLog(machine, CONSOLE_LINES).catch(() => '')).trimEnd();
    const end = log && ` The end of its console log:\n${log.replace(/^/gm, '  ')}`;
    throw new OverkubeError('host', `${error.message}${end}`, { hint: error.hint, cause: error });
  }
}

export async function startMachine(execution: Execution, node: string, thenSsh: boolean): Promise<void> {
  const { run, writer } = execution;
  const machine = machineOf(execution, node);
  await run.task('start-machine', 'start the server', machine.hostname, () => writer.start(machine));
  if (thenSsh) await run.task('wait-ssh', 'wait for SSH', machine.hostname, () => awaitSsh(execution, machine));
}

/** Gives whether the machine answers again, over SSH or through Kubernetes. */
export function reviveMachine(execution: Execution, node: string): Promise<boolean> {
  const { run, writer, fleet, controllers } = execution;
  const machine = machineOf(execution, node);
  const { hostname } = machine;
  return run.task('revive-machine', 'restart the server', hostname, async () => {
    const isBack =
      (await answersSsh(fleet, machine, 0)) ||
      ((await writer.restart(machine)) && (await answersSsh(fleet, machine, REVIVAL_SECONDS))) ||
      (await controllers.kubernetes((api) => findNode(api, hostname)))?.alive === true;
    machine.silent = !isBack;
    const message = isBack ? 'It answers again, and stays.' : 'The restart did not bring it back.';
    run.emit({ type: 'note', code: isBack ? 'node-revived' : 'node-dead', node: hostname, message });
    return isBack;
  });
}

/** The new key is pinned before sshd offers it and the old one dropped after, so a crash leaves no gap. */
export async function secureMachine({ fleet, writer }: Execution, machine: Machine): Promise<void> {
  if (stageOf(machine) !== 'booted') return;
  const host = fleet.host(machine);
  const key = await makeHostKey(host);
  await writer.annotate(machine, { nextHostKey: key });
  await switchHostKey(host);
  await writer.annotate(machine, { stage: 'contacted', hostKey: key, nextHostKey: undefined });
}
