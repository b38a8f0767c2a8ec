// Makes a Glance image of a server.
import { z } from 'zod';
import { ignored } from '../../../clients/openstack/cloud.js';
import { OverkubeError } from '../../../core/errors.js';
import type { Annotations } from '../../../model/state.js';
import type { Project } from './project.js';
import type { Server } from './schemas.js';

const UPLOAD_SECONDS = 3600;
const imageSchema = z.object({ id: z.string(), status: z.string(), instance_uuid: z.string().nullish() });

/** Nova names the new image only in a header before 2.45, so it is found by the server's id, which Nova puts on it. */
export async function snapshotServer(
  { run, cloud }: Project,
  server: Server,
  name: string,
  metadata: Annotations,
): Promise<string> {
  const find = async (): Promise<z.output<typeof imageSchema> | undefined> => {
    const found = await cloud.image.list(['images'], 'images', imageSchema, { query: { instance_uuid: server.id } });
    return found.find(({ instance_uuid }) => instance_uuid === server.id);
  };
  await cloud.compute.post(['servers', server.id, 'action'], { createImage: { name, metadata } }, ignored);
  return run.until({ what: `the image ${name} to be uploaded`, seconds: UPLOAD_SECONDS }, async () => {
    const image = await find();
    if (image && /^(queued|saving|uploading|importing)$/.test(image.status)) return false;
    if (image?.status === 'active') return image.id;
    throw new OverkubeError('cloud', `Nova could not make the image ${name}.`, {
      hint: "Check the project's quota for images, and run the command again.",
    });
  });
}
