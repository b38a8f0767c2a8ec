// Gives the cluster a credential, and retires the one before it, so that some credential always works.
import { hasCode, messageOf, OverkubeError } from '../../core/errors.js';
import { providerEnabled } from '../../model/provider.js';
import { awaitRollouts } from '../../node/kubernetes/workloads.js';
import { applyBuiltIn } from '../built-in/apply.js';
import { cloudConfig } from '../built-in/cloud-secret.js';
import { needsLogin } from '../built-in/index.js';
import { SYSTEM } from '../built-in/objects.js';
import { builtInDigests, builtInsOf, withServices } from '../built-in/observe.js';
import type { Login } from '../built-in/provider.js';
import { readLiveProvider } from '../built-in/services.js';
import type { AddonWork } from '../context.js';
import { credentialEntry, recordedBuiltIns, recordedCredential, UNFINISHED } from '../record.js';
import { deletable } from './diff.js';
import { deleteCredentials } from './keystone.js';
import { logsIn, newLogin } from './login.js';
import { observeCredentials, ownLogin } from './observe.js';
import { takeLoginOffWorkers } from './workers.js';

/** The Secret is the only place that keeps a login, and where the other add-ons' actions find it. */
export async function renewCredential(work: AddonWork, outdatedId: string | undefined): Promise<void> {
  const stored = ownLogin(work, await work.controllers.kubernetes(readLiveProvider));
  if (stored && (await logsIn(work, stored))) {
    if (stored.entry === work.spec.cloudProvider.credential && stored.id !== outdatedId) return;
    await takeLoginOffWorkers(work);
  }
  await applyBuiltIn(work, { name: cloudConfig.name, login: (await newLogin(work, 'provider')).login });
}

function awaitLoginUsers(work: AddonWork): Promise<void> {
  const { run, controllers } = work;
  return run.task('credential-rollout', 'wait for the cloud provider to take up the credential', undefined, () =>
    controllers.kubernetes((api) => awaitRollouts(run, api, SYSTEM, builtInsOf(work).loginUsers)),
  );
}

/** The record changes last: while it names the old credential, a later run knows that pods may still use that. */
async function settleOn(work: AddonWork, login: Login | undefined, ids: string[]): Promise<void> {
  const recorded = recordedCredential(work.record);
  const unused = (id: string | undefined): boolean => id !== login?.id;
  await deleteCredentials(work, ids.filter(unused), unused(recorded?.id) ? recorded : undefined);
  await work.annotateCluster({ cred: login && credentialEntry(login) });
}

/** `waits`: the old credential works, so pods may be using it. */
export async function retireCredentials(work: AddonWork, ids: string[], waits: boolean): Promise<void> {
  if (!providerEnabled(work.spec)) return settleOn(work, undefined, ids);
  const live = await work.controllers.kubernetes(readLiveProvider);
  const [login, recorded] = [ownLogin(work, live), recordedCredential(work.record)];
  if (!login) return;
  try {
    if (waits && recorded && recorded.id !== login.id) await awaitLoginUsers(withServices(work, live));
  } catch (error) {
    if (!hasCode(error, 'host', 'timeout')) throw error;
    // The rest of this run may be what repairs the node that holds the rollout up.
    const message = `The old credential ${recorded?.id} is kept until the next apply. ${messageOf(error)}`;
    return work.run.warn('credential-kept', message);
  }
  await settleOn(work, login, ids);
}

/** Creates, deploys, waits, verifies, and only then deletes the old one. */
export async function rotateClusterCredential(given: AddonWork): Promise<void> {
  const { run, spec, record } = given;
  if (!providerEnabled(spec))
    throw new OverkubeError('refused', 'The cloud provider is off, so there is no credential.');
  const work = withServices(given, await given.controllers.kubernetes(readLiveProvider));
  const [recorded, wanted] = [recordedBuiltIns(record), builtInDigests(work)];
  const names = Object.keys({ ...recorded, ...wanted }).filter(needsLogin);
  const pending = names.filter((name) => recorded[name] !== wanted[name] && recorded[name] !== UNFINISHED);
  if (pending.length > 0) {
    throw new OverkubeError('refused', `Changes to ${pending.join(', ')} are pending.`, {
      hint: 'Run `overkube apply` first, so that a rotation changes nothing but the credential.',
    });
  }
  const { login } = await run.task('credential-create', 'get a new cloud credential', undefined, () =>
    newLogin(work, 'provider'),
  );
  if (login.id === recordedCredential(record)?.id) {
    const message = `The entry ${login.entry} of clouds.yaml still holds ${login.id}. To rotate, put a new credential there.`;
    run.warn('credential-unchanged', message);
  }
  for (const name of names) {
    await run.task('addon-apply', `apply add-on ${name}`, undefined, () => applyBuiltIn(work, { name, login }));
  }
  await awaitLoginUsers(work);
  if (!(await logsIn(work, login))) {
    throw new OverkubeError('auth', `The new credential ${login.id} no longer logs in. The old one was not deleted.`, {
      hint: 'Run `overkube credential rotate` again.',
    });
  }
  await run.task('credential-delete', 'delete the old credential', undefined, async () =>
    settleOn(work, login, deletable(await observeCredentials(work))),
  );
}
