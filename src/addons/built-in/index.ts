import type { PodTemplateSpec } from 'kubernetes-types/core/v1.js';
import type { Warning } from '../../core/events.js';
import { toYaml } from '../../core/yaml.js';
import { providerEnabled } from '../../model/provider.js';
import { parseVersion } from '../../model/software/versions.js';
import { type Capabilities, type Foundation, providerClusterName } from '../../model/state.js';
import { requireKeys, type Spec, type SpecWith } from '../../spec/schema.js';
import { autoscaler } from '../agent/autoscaler.js';
import { agent } from '../agent/workload.js';
import { cinderCsi } from './cinder.js';
import { cloudController } from './cloud-controller.js';
import { cloudConfig } from './cloud-secret.js';
import { flannel } from './flannel.js';
import { isPastKnownProviders, providerTag } from './images.js';
import { metricsServer } from './metrics-server.js';
import { networkPolicy } from './network-policy.js';
import { type BuiltIn, CONTROL_PLANE, type Inputs, type KubeObject } from './objects.js';
import { type Login, UNKNOWN_LOGIN } from './provider.js';
import { providerSettings } from './provider-settings.js';
import { proxyVariables } from './proxy.js';

/** The record stores their digests in this order, so add only at the end, and take none out. */
export const BUILT_INS: BuiltIn[] = [
  flannel,
  cloudConfig,
  cloudController,
  cinderCsi,
  networkPolicy,
  metricsServer,
  agent,
  autoscaler,
];

export interface Surroundings {
  clusterId?: string | undefined;
  capabilities?: Capabilities | undefined;
  foundation?: Foundation | undefined;
  /** Without it, the Secret is a masked one. */
  login?: Login | undefined;
}

export interface BuiltIns {
  /** The objects of each add-on that the file asks for. */
  parts: Map<string, KubeObject[]>;
  /** The workloads in kube-system that log in to the cloud. */
  loginUsers: string[];
  warnings: Warning[];
}

const NO_ID = 'CLUSTER-ID';
const FULL_CLOUD: Capabilities = {
  octaviaProvider: 'amphora',
  cinder: { zones: [], microversion: '3.70' },
  computeZones: [],
};

function providerOf(
  spec: SpecWith<'kubernetes'>,
  surroundings: Surroundings,
): Pick<Inputs, 'provider'> & { warnings: Warning[] } {
  const { clusterId = NO_ID, capabilities = FULL_CLOUD, foundation, login = UNKNOWN_LOGIN } = surroundings;
  if (!providerEnabled(spec)) return { warnings: [] };
  const { minor } = parseVersion(spec.kubernetes);
  const { config, storage, warnings } = providerSettings(spec, capabilities, foundation);
  if (isPastKnownProviders(minor)) {
    const message = `This overkube knows no cloud provider for Kubernetes 1.${minor}, and uses its newest, ${providerTag(minor)}. A later overkube may know a better one.`;
    warnings.push({ code: 'provider-version', message });
  }
  const clusterName = providerClusterName(spec.name ?? 'name', clusterId);
  return {
    provider: { minor, clusterName, login, config, storage, proxy: proxyVariables(spec, foundation) },
    warnings,
  };
}

export function builtIns(spec: SpecWith<'kubernetes'>, surroundings: Surroundings): BuiltIns {
  const { provider, warnings } = providerOf(spec, surroundings);
  const inputs = { spec, clusterId: surroundings.clusterId ?? NO_ID, foundation: surroundings.foundation, provider };
  const rendered = BUILT_INS.map((addon) => ({ addon, objects: addon.objects(inputs) }));
  const wanted = rendered.filter(({ objects }) => objects.length > 0);
  return {
    parts: new Map(wanted.map(({ addon, objects }) => [addon.name, objects])),
    loginUsers: wanted.flatMap(({ addon }) => (provider && addon.loginUsers?.(provider)) ?? []),
    warnings,
  };
}

export function builtInNamed(name: string): BuiltIn | undefined {
  return BUILT_INS.find((addon) => addon.name === name);
}

/** Whether its objects depend on the cluster's login to the cloud. */
export function needsLogin(name: string): boolean {
  return builtInNamed(name)?.loginUsers !== undefined;
}

function objectsOf(spec: Spec): KubeObject[] {
  return [...builtIns(requireKeys(spec, 'kubernetes'), {}).parts.values()].flat();
}

/** The built-in add-ons as a cloud with Octavia and Cinder would get them, less what only the cloud can tell. */
export function renderAddons(spec: Spec): string {
  return toYaml(...objectsOf(spec));
}

/** Without `ofControllers`, only those that a worker may run. */
export function addonImages(spec: Spec, ofControllers = true): string[] {
  const workloads: (KubeObject & { spec?: { template?: PodTemplateSpec } })[] = objectsOf(spec);
  const containers = workloads.flatMap(({ spec: workload }) => {
    const pod = workload?.template?.spec;
    if (!ofControllers && pod?.nodeSelector?.[CONTROL_PLANE] !== undefined) return [];
    return [...(pod?.initContainers ?? []), ...(pod?.containers ?? [])];
  });
  return [...new Set(containers.flatMap(({ image }) => image ?? []))];
}
