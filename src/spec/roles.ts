import { z } from 'zod';
import { autoscaleSchema } from './agent.js';
import { kubeletSchema } from './kubelet.js';
import { nodeSchema, serverMetadata } from './node.js';
import { asText, flag, integer, keyword, line, MAX_COUNT, matching } from './scalars.js';

const WORD = '[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?';
const KEY = `([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?${WORD}`;

export const roleName = matching(/^[A-Za-z]([\w-]{0,61}[A-Za-z0-9])?$/, 'a name of letters, digits, - and _');

const volume = z.strictObject({
  size: integer(1, 1_000_000).describe('Size in GiB.'),
  type: line.optional().describe("Cinder volume type. The default is the cloud's."),
  availabilityZone: line.optional().describe("Cinder zone. The default is the server's zone, where Cinder has it."),
});

const dataVolume = volume.extend({
  slot: integer(0, 999)
    .optional()
    .describe(
      "Which of a node's disks this is: the number that ends its volume's name. Needed only where sizes cannot tell.",
    ),
});

export const roleSchema = z.strictObject({
  count: integer(0, MAX_COUNT).optional().describe('Number of nodes. The default is 1, and 0 for the storage roles.'),
  autoscale: autoscaleSchema
    .optional()
    .describe('Pending pods add nodes, and idle ones go. `count` is then only the size of a new cluster.'),
  controlPlane: flag.optional().describe('Whether the nodes run the control plane. True by default for Controller.'),
  hostnameFormat: asText(z.string().max(255))
    .optional()
    .describe("Name of each node, with `%stackname%` and `%index%` filled in. `''` gives generated names."),
  removalPolicies: z
    .array(
      z.strictObject({ resource_list: z.array(line).max(MAX_COUNT).describe('Indices, hostnames or server ids.') }),
    )
    .optional()
    .describe('Nodes to remove. Their indices are retired.'),
  removalPoliciesMode: keyword('append', 'update')
    .optional()
    .describe('`append` (the default) retires indices for good; `update` only while they are listed.'),
  flavor: line.optional().describe('Flavor, by name or id. A change replaces the nodes.'),
  image: line.optional().describe('Image, by name or id. A change replaces the nodes.'),
  availabilityZones: z.array(line).optional().describe('Compute zones, given to new nodes in turn by index.'),
  antiAffinity: keyword('none', 'soft', 'hard')
    .optional()
    .describe('Whether servers avoid sharing a hypervisor. The default is `soft` for controllers, else `none`.'),
  labels: z
    .record(
      matching(new RegExp(`^${KEY}$`), 'a Kubernetes label key'),
      matching(new RegExp(`^(${WORD})?$`), 'a Kubernetes label value: up to 63 letters, digits, -, _ and .'),
    )
    .optional()
    .describe('Node labels.'),
  taints: z
    .array(
      matching(
        new RegExp(`^${KEY}(=(${WORD})?)?:(NoSchedule|PreferNoSchedule|NoExecute)$`),
        'a taint such as dedicated=db:NoSchedule',
      ),
    )
    .optional()
    .describe('Node taints, as `key=value:Effect`. They replace the default taint of controllers and storage roles.'),
  kubelet: kubeletSchema.optional().describe('KubeletConfiguration fields, laid over the top-level `kubelet`.'),
  node: nodeSchema.optional().describe('The keys of the top-level `node`, which add to those for all nodes.'),
  securityGroups: z
    .array(line)
    .max(10)
    .optional()
    .describe("Existing security groups, by name or id, besides the cluster's own."),
  networks: z
    .array(line)
    .max(6)
    .optional()
    .describe('Existing networks, by name or id, on which each node gets one more port. A change replaces the nodes.'),
  metadata: serverMetadata.optional().describe('Metadata of the servers.'),
  rootVolume: volume.optional().describe('Boot from a Cinder volume, which is deleted with its server.'),
  dataVolumes: z
    .array(dataVolume)
    .max(20)
    .optional()
    .describe(
      'Raw Cinder volumes for each node, deleted only with `--delete-volumes`. Storage roles get one of 10 GiB.',
    ),
  maxUnavailable: integer(1, MAX_COUNT)
    .optional()
    .describe('How many workers of this role a roll takes down at once. The default is the top-level value.'),
  maxSurge: integer(0, MAX_COUNT)
    .optional()
    .describe(
      'Stand-ins for this role. The default is the top-level value, and 0 with data volumes or hard anti-affinity.',
    ),
});

export type RoleSpec = z.output<typeof roleSchema>;
export type VolumeSpec = z.output<typeof volume>;
export type DataVolumeSpec = z.output<typeof dataVolume>;
