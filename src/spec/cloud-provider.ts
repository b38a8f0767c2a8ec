import { z } from 'zod';
import { flag, line } from './scalars.js';

export const cloudProviderSchema = z.strictObject({
  enabled: flag
    .optional()
    .describe('Whether Kubernetes is connected to the cloud. True by default, except with `hosts`.'),
  provider: line.default('openstack').describe('The provider. `apply` builds only `openstack`.'),
  mode: z.enum(['external', 'in-tree']).optional().describe('For `render`. `apply` builds only `external`.'),
  config: z
    .record(z.string(), z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.array(z.string())])))
    .default({})
    .describe("cloud.conf's sections and keys. `apply` never hands the cluster a login that is given here."),
  credential: line
    .optional()
    .describe(
      'An entry of clouds.yaml with an application credential or a trust for the cluster, instead of a new one.',
    ),
  storage: z
    .strictObject({
      enabled: flag.default(true).describe('Whether Cinder CSI is installed, where the cloud has Cinder.'),
      defaultClass: flag.default(true).describe('Whether the StorageClass `cinder` is the default one.'),
      volumeType: line.optional().describe("The StorageClass's volume type."),
      availabilityZone: line.optional().describe("The StorageClass's Cinder zone."),
    })
    .prefault({})
    .describe('Cinder CSI.'),
});
