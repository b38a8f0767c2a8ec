import { buildImage } from '../../operations/image.js';
import { readSpec } from '../files.js';
import type { Invocation } from '../invocation.js';

export async function imageCommand(cli: Invocation): Promise<void> {
  cli.startStream();
  const { role, flavor, json } = cli.flags;
  const spec = await readSpec(cli);
  cli.progress.trail = !json;
  const image = await buildImage(spec, { ...cli.options, role, flavor });
  if (!json)
    cli.say(`Built ${image.name}. To use it, set ${role === undefined ? 'image' : "the role's image"} to its id.`);
  cli.conclude(image, image.id);
}
