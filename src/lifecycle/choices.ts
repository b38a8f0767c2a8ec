import { z } from 'zod';
import { settle } from '../core/graph.js';
import { Run } from '../core/run.js';
import { connect } from '../openstack/cloud.js';
import { loadCloudSettings } from '../openstack/settings.js';
import type { Spec } from '../spec/schema.js';
import type { Options } from './types.js';

const named = z.object({
  id: z.string(),
  name: z
    .string()
    .nullish()
    .transform((name) => name ?? ''),
});
const image = named.extend({
  status: z.string(),
  os_distro: z.string().nullish(),
  os_version: z.string().nullish(),
  min_disk: z.number().nullish(),
  min_ram: z.number().nullish(),
});
const flavor = named.extend({ vcpus: z.number(), ram: z.number(), disk: z.number() });
const network = named.extend({ subnets: z.array(z.string()).default([]), 'router:external': z.boolean().nullish() });

export type Named = z.output<typeof named>;
export type ImageChoice = z.output<typeof image>;
export type FlavorChoice = z.output<typeof flavor>;

/** What a new cluster can be made of. */
export interface Choices {
  images: ImageChoice[];
  flavors: FlavorChoice[];
  /** Those that nodes can be put on. */
  networks: Named[];
  externalNetworks: Named[];
}

export async function cloudChoices(spec: Spec, options: Options = {}): Promise<Choices> {
  const run = new Run(options);
  return run.task('ask the cloud what it offers', undefined, async () => {
    const cloud = await connect(run, await loadCloudSettings(spec, run.env), options.transport);
    const [images, flavors, networks] = await settle([
      cloud.image.list(['images'], 'images', image),
      cloud.compute.list(['flavors', 'detail'], 'flavors', flavor),
      cloud.network.list(['networks'], 'networks', network),
    ]).finally(() => cloud.close());
    return {
      images: images.filter(({ status }) => status === 'active'),
      flavors,
      networks: networks.filter(({ subnets }) => subnets.length > 0),
      externalNetworks: networks.filter((candidate) => candidate['router:external']),
    };
  });
}
