// What a machine is, and whether it can be a node.
import { z } from 'zod';
import type { Architecture } from '../../model/software/downloads.js';
import { SYSTEM_TITLES, SYSTEMS } from '../../model/software/systems.js';
import { CGROUP_V2_MINOR, parseVersion } from '../../model/software/versions.js';
import type { Host } from '../access/host.js';
import { parseOutput } from '../access/output.js';
import { script } from '../access/script.js';

const factsSchema = z.object({
  /** `ID` and `VERSION_ID` of os-release. */
  distribution: z.string(),
  release: z.string(),
  codename: z.string(),
  architecture: z.string(),
  cpus: z.number(),
  memoryMiB: z.number(),
  cgroupVersion: z.number(),
  /** Of the interface with the default route. */
  mtu: z.number(),
  /** Its clock, in seconds since 1970. */
  time: z.number(),
  /** Whether a kubelet has been given credentials here, by anyone. */
  hasKubelet: z.boolean(),
  /** Whether /var/lib/etcd holds data that overkube did not make. */
  hasForeignEtcd: z.boolean(),
});

export type SystemFacts = z.output<typeof factsSchema> & { secondsAhead: number };

/** kubeadm dates its certificates back by five minutes, and a clock further behind takes them for not yet valid. */
const CLOCK_TOLERANCE_SECONDS = 300;

const ARCHITECTURES = new Map<string, Architecture>([
  ['x86_64', 'amd64'],
  ['aarch64', 'arm64'],
]);

export async function awaitFirstBoot(host: Host): Promise<void> {
  await host.read('wait for the first boot', script('system/await-first-boot'), { seconds: 660 });
}

export async function inspectSystem(host: Host): Promise<SystemFacts> {
  const step = 'inspect the system';
  const output = await host.read(step, script('system/inspect'));
  const facts = parseOutput(host, step, output, factsSchema);
  return { ...facts, secondsAhead: Math.round(facts.time - Date.now() / 1000) };
}

export function architectureOf(facts: SystemFacts): Architecture {
  return ARCHITECTURES.get(facts.architecture) ?? 'amd64';
}

/** Each completes a sentence that starts with the host's name. */
export function systemProblems(facts: SystemFacts): string[] {
  const { distribution, release } = facts;
  const isSupported = SYSTEMS.some((system) => system.distribution === distribution && system.release === release);
  return [
    !isSupported && `runs ${distribution} ${release}, and a node needs ${SYSTEM_TITLES}`,
    !ARCHITECTURES.has(facts.architecture) && `is ${facts.architecture}, and only x86_64 and aarch64 are supported`,
  ].filter((problem) => problem !== false);
}

/** For a machine that is about to join. It completes a sentence that starts with the host's name. */
export function clockProblem({ secondsAhead }: SystemFacts): string | undefined {
  if (Math.abs(secondsAhead) <= CLOCK_TOLERANCE_SECONDS) return undefined;
  const side = secondsAhead > 0 ? 'ahead of' : 'behind';
  return `has a clock that is ${Math.abs(secondsAhead)} s ${side} this computer's, so certificates would be refused`;
}

export function systemWarnings(facts: SystemFacts, kubernetes: string): string[] {
  const advice =
    parseVersion(kubernetes).minor < CGROUP_V2_MINOR
      ? `Kubernetes refuses it by default from 1.${CGROUP_V2_MINOR} on.`
      : 'It needs kubelet.failCgroupV1: false and ignorePreflightErrors: [SystemVerification].';
  return facts.cgroupVersion === 1 ? [`Some nodes use cgroup v1. ${advice}`] : [];
}
