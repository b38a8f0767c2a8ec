// The application credentials that were made for a cluster: finding them, and deleting those that are done with.
import { type Cloud, connect, hasStatus } from '../../clients/openstack/cloud.js';
import { deleteCredential, listCredentials } from '../../clients/openstack/credentials.js';
import { loadCloudSettings } from '../../clients/openstack/settings.js';
import { hasCode, messageOf } from '../../core/errors.js';
import type { ClusterRecord } from '../../model/state.js';
import type { CredentialContext } from '../context.js';
import { type Holder, type RecordedCredential, recordedCredential } from '../record.js';
import { credentialMark } from './login.js';

export function credentialOf(record: ClusterRecord | undefined): { id: string; owner: string } | undefined {
  const recorded = recordedCredential(record);
  return recorded && { id: recorded.id, owner: recorded.owner };
}

/** The ids of the operator's own, or undefined on a cloud that does not let users list theirs. */
export async function madeFor(
  cloud: Cloud,
  record: ClusterRecord,
  holder: Holder = 'provider',
): Promise<string[] | undefined> {
  const mark = credentialMark(record.id, holder);
  try {
    return (await listCredentials(cloud))
      .filter(({ name, description }) => name.startsWith(mark.prefix) && description === mark.description)
      .map(({ id }) => id);
  } catch (error) {
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}

function leaveBehind({ run }: CredentialContext, { id, owner }: { id: string; owner: string }, reason: string): void {
  run.warn(
    'credential-not-deleted',
    `The application credential ${id} was not deleted: ${reason}. ` +
      `Its owner, ${owner}, can run \`openstack application credential delete ${id}\`.`,
  );
}

/** Deletes those of `ids` that have the cluster's mark. It warns if only somebody else can delete `retired`. */
export async function deleteCredentials(
  context: CredentialContext,
  ids: string[],
  retired: RecordedCredential | undefined,
  holder: Holder = 'provider',
): Promise<void> {
  const { run, spec, record, transport } = context;
  // One that the user supplied is never deleted.
  const made = retired?.isFrom(undefined) ? retired : undefined;
  if (!record || (ids.length === 0 && !made)) return;
  let { cloud } = context;
  try {
    // With the provider off, nothing else needed a login, and there may be none.
    cloud ??= await connect(run, await loadCloudSettings(spec, run.env), transport);
    const { userId, userName, restricted } = cloud;
    const own = await madeFor(cloud, record, holder);
    if (made && !own) leaveBehind(context, made, 'your login may not list credentials');
    else if (made && !made.isOwnedBy(userId)) leaveBehind(context, made, 'it belongs to another user');
    else if (made && restricted && own?.includes(made.id) && !ids.includes(made.id)) {
      leaveBehind(context, made, 'your login may not delete credentials');
    }
    for (const id of ids.filter((one) => own?.includes(one))) {
      await deleteCredential(cloud, id).catch((error: unknown) => {
        if (!hasStatus(error, 403)) throw error;
        leaveBehind(context, { id, owner: userName }, 'your login may not delete credentials');
      });
    }
  } catch (error) {
    if (context.cloud || !made || !hasCode(error, 'input', 'auth')) throw error;
    leaveBehind(context, made, messageOf(error).replace(/\.$/, ''));
  } finally {
    if (!context.cloud) await cloud?.close();
  }
}
