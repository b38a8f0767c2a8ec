import { z } from 'zod';
import { OverkubeError } from '../core/errors.js';
import { apiSchema, hostSchema, networkSchema, sshSchema } from './access.js';
import { autoscalerSchema, repairSchema } from './agent.js';
import { cloudProviderSchema } from './cloud-provider.js';
import { kubeletSchema } from './kubelet.js';
import { nodeSchema } from './node.js';
import { roleName, roleSchema } from './roles.js';
import { flag, integer, keyword, line, MAX_COUNT, matching, text } from './scalars.js';
import { snapshotsSchema } from './snapshots.js';
import { addonSchema, controlPlaneSchema, mirrorsSchema, proxySchema } from './software.js';

/** cluster.yaml. No key is required here, since each command asks only for those that it needs. */
export const specSchema = z.strictObject({
  formatVersion: integer(1, 1).optional().describe('The version of this file format. The default is 1.'),
  name: matching(/^[A-Za-z0-9]([A-Za-z0-9-]{0,48}[A-Za-z0-9])?$/, 'up to 50 letters, digits and inner hyphens')
    .optional()
    .describe("The cluster's name, and `%stackname%`. With the project and region, it identifies the cluster."),
  kubernetes: matching(/^v?1\.\d{1,3}(\.\d{1,3})?$/, 'a version such as 1.34.3')
    .optional()
    .describe('Kubernetes version. `apply` needs it in full, such as 1.34.3. A change upgrades the cluster.'),
  image: line.optional().describe('Image of the nodes, by name or id: Debian 12 or 13, Ubuntu 22.04 or 24.04.'),
  flavor: line.optional().describe('Flavor of the nodes, by name or id.'),
  cloud: line.optional().describe('An entry of clouds.yaml. The default is `OS_CLOUD`, then the `OS_*` variables.'),
  region: line.optional().describe("The region. The default is the cloud entry's."),
  ssh: sshSchema.prefault({}).describe('How the nodes are reached.'),
  roles: z.record(roleName, roleSchema.prefault({})).default({}).describe('Kinds of node, by name.'),
  builtInRoles: flag.default(true).describe('Whether the five built-in roles exist when `roles` does not list them.'),
  hostnameMap: z.record(z.string(), line).default({}).describe('Generated hostname to the name to use instead.'),
  updateIdentifier: text.default('').describe('A value not used before updates the OS packages on all nodes.'),
  maxUnavailable: integer(1, MAX_COUNT).default(1).describe('How many workers a roll takes down at once.'),
  maxSurge: integer(0, MAX_COUNT)
    .default(1)
    .describe('How many extra workers stand in while workers are replaced, where quota allows.'),
  drain: z
    .strictObject({
      timeoutSeconds: integer(1, 86_400).default(300).describe('How long a drain may take before the run stops.'),
      force: flag
        .default(false)
        .describe('Delete pods that nothing will recreate, and after that time those that a disruption budget holds.'),
    })
    .prefault({})
    .describe('How nodes are emptied before they are changed or removed.'),
  repair: repairSchema.optional().describe('Nodes that fail are started, rebooted or replaced, from inside.'),
  autoscaler: autoscalerSchema.optional().describe('Settings of cluster-autoscaler, for roles with `autoscale`.'),
  deletionProtection: flag.default(false).describe('Refuse `destroy` until this is turned off and applied.'),
  network: networkSchema.prefault({}).describe("The nodes' network and the cluster's address ranges."),
  api: apiSchema.prefault({}).describe('The Kubernetes API endpoint.'),
  cni: keyword('flannel', 'none', 'existing')
    .default('flannel')
    .describe("The pod network. With `none`, bring one in `addons`. `existing` is an adopted cluster's own."),
  podSecurity: keyword('privileged', 'baseline', 'restricted')
    .optional()
    .describe(
      'The Pod Security level to enforce outside kube-system. `baseline` and `restricted` also turn on the default seccomp profile. Without it, pods beyond `baseline` only draw a warning.',
    ),
  networkPolicy: flag
    .optional()
    .describe('Whether kube-router enforces NetworkPolicy. True by default with `cni: flannel`, else false.'),
  metricsServer: flag
    .optional()
    .describe('Whether metrics-server is installed, for `kubectl top`. True by default, unless you bring your own.'),
  node: nodeSchema.optional().describe('What every node has besides Kubernetes.'),
  kubelet: kubeletSchema.default({}).describe('KubeletConfiguration fields for every node.'),
  controlPlane: controlPlaneSchema.prefault({}).describe('More flags and files for the control plane.'),
  ignorePreflightErrors: z
    .array(matching(/^[\w.-]+$/, 'the name of a check'))
    .default([])
    .describe("kubeadm's preflight checks that may fail. None by default."),
  snapshots: snapshotsSchema
    .prefault({})
    .describe('Scheduled backups: on the controllers in `/var/backups/overkube`, and encrypted in an object store.'),
  cloudProvider: cloudProviderSchema.prefault({}).describe('The OpenStack cloud controller manager and Cinder CSI.'),
  addons: z.array(addonSchema).default([]).describe('Manifests and Helm charts, kept in step with this list.'),
  mirrors: mirrorsSchema.prefault({}).describe('Where the nodes download from.'),
  proxy: proxySchema.prefault({}).describe("A proxy for the nodes' downloads and the cloud provider."),
  hosts: z.array(hostSchema).max(MAX_COUNT).optional().describe('Existing machines to use, instead of making servers.'),
});

export type Spec = z.output<typeof specSchema>;

export type SpecWith<K extends keyof Spec> = Spec & { [P in K]-?: NonNullable<Spec[P]> };

/** Checks that the keys which a command needs are there. */
export function requireKeys<K extends keyof Spec>(spec: Spec, ...keys: K[]): SpecWith<K> {
  const missing = keys.filter((key) => spec?.[key] === undefined);
  if (missing.length > 0) {
    throw new OverkubeError('input', `This command needs a value for ${missing.join(' and ')}.`, {
      hint: 'Set it in cluster.yaml. --name and --kubernetes can also be given on the command line.',
    });
  }
  return spec as SpecWith<K>;
}
