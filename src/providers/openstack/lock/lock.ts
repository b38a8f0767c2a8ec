// Claim, then look. Claims on every anchor of the cluster count, so two runs that each made one still exclude each other.

import { type Cloud, hasStatus } from '../../../clients/openstack/cloud.js';
import { OverkubeError } from '../../../core/errors.js';
import type { ClusterRecord } from '../../../model/state.js';
import { type Claim, type Claimant, holderOf, isLive, readClaims, thisClaimant } from '../../claims.js';
import { Locked } from '../../provider.js';
import { unlessWithheld } from '../api/capabilities.js';
import { securityGroups } from '../api/neutron.js';
import type { Project } from '../api/project.js';
import {
  type Anchor,
  ASK_FOR_READER,
  addTag,
  createAnchor,
  deleteTags,
  type EndpointKind,
  isSealed,
  listAnchors,
  NO_TAGS,
  SEAL,
  writeRecord,
} from '../state/anchor.js';
import { annotationEntries, leftoverPieces, retiredEntry } from '../state/record.js';
import { Lease } from './lease.js';

const TIE_SECONDS = 20;
const ROUNDS = 5;

/** What a new anchor starts from: nothing, or what the marks tell. */
export interface Origin {
  id: string;
  endpoint: EndpointKind;
  retired: ClusterRecord['retired'];
  annotations: ClusterRecord['annotations'];
}

function rivalsOf(cloud: Cloud, me: Claimant, anchors: Anchor[]): Claim[] {
  return readClaims(anchors.flatMap(({ tags }) => tags))
    .filter((claim) => claim.nonce !== me.nonce && isLive(claim, cloud.now(), me.machine))
    .sort((a, b) => Number(b.held) - Number(a.held) || a.nonce.localeCompare(b.nonce));
}

function lockedBy({ cloud, spec }: Project, holder: Claim): OverkubeError {
  const seconds = Math.max(1, Math.ceil((holder.expires - cloud.now()) / 1000));
  const hint = `Wait for that run to end. If it has died, its lock lapses in ${seconds} s, or \`overkube unlock\` removes it.`;
  return new Locked(spec.name, holderOf(holder), hint);
}

/** Of claims that see each other, the lowest stays and the others withdraw. So one wins, and never two. */
async function outlastRivals(project: Project, me: Claimant): Promise<Anchor[]> {
  const { run, cloud, spec } = project;
  const deadline = run.clock.now() + TIE_SECONDS * 1000;
  for (;;) {
    const anchors = await listAnchors(cloud, spec.name);
    const [rival] = rivalsOf(cloud, me, anchors);
    if (!rival) return anchors;
    if (rival.held || rival.nonce < me.nonce || run.clock.now() > deadline) throw lockedBy(project, rival);
    await run.sleep(200 + Math.random() * 300);
  }
}

async function takeOver(project: Project, me: Claimant, anchor: Anchor, origin: () => Promise<Origin>): Promise<void> {
  const { cloud } = project;
  const dead = readClaims(anchor.tags).filter((claim) => !isLive(claim, cloud.now(), me.machine));
  if (dead.length > 0) project.inDoubt = true;
  await deleteTags(cloud, anchor.id, [...dead.map(({ tag }) => tag), ...leftoverPieces(anchor.tags)]);
  if (isSealed(anchor)) return;
  const { retired, annotations } = await origin();
  await writeRecord(cloud, anchor, new Map([...retiredEntry(retired), ...annotationEntries(annotations)]));
  await addTag(cloud, anchor.id, SEAL);
}

/** Without the lock, an anchor may go only when another is sealed, or none is listed. Until then the winner sees it, and deletes it. */
async function withdrawAnchor(project: Project, made: Anchor): Promise<void> {
  const run = project.run.detached();
  const cloud = project.cloud.withRun(run);
  const [first] = await listAnchors(cloud, project.spec.name);
  if (!first || (isSealed(first) && first.id !== made.id))
    await securityGroups.delete({ ...project, run, cloud }, made.id);
}

/** Tells a cloud that takes no claim from an anchor that has just gone. One of this run's own is taken back. */
async function explainRefusedClaim(project: Project, anchor: Anchor, isOwn: boolean, error: unknown): Promise<void> {
  if (!hasStatus(error, 403, 404, 405, 501)) throw error;
  const now = await securityGroups.find(project.cloud, anchor.id).catch(unlessWithheld);
  if (!now || (error.status === 404 && now.tags.length > 0)) return;
  if (isOwn && now.tags.length === 0) await securityGroups.delete(project, anchor.id);
  const cause =
    error.status === 403 ? 'Your login may not tag security groups, where the lock of a cluster is kept.' : NO_TAGS;
  throw new OverkubeError('refused', `${cause} ${error.message}`, { hint: "Ask the cloud's operator.", cause: error });
}

/** For an anchor that this run made and Neutron does not list. One that cannot be read, yet can be deleted, was hidden. */
async function stillExists(project: Project, { id }: Anchor): Promise<boolean> {
  const { network } = project.cloud;
  if (await securityGroups.find(project.cloud, id).catch(unlessWithheld)) return true;
  if (!(await network.delete(['security-groups', id]))) return false;
  throw new OverkubeError(
    'refused',
    'Your login may create security groups, and may not read them. Nothing was left behind.',
    {
      hint: ASK_FOR_READER,
    },
  );
}

/** Undefined when the anchor went away or turned out to be a duplicate, which calls for another round. */
async function contend(
  project: Project,
  me: Claimant,
  anchor: Anchor,
  isOwn: boolean,
  origin: () => Promise<Origin>,
): Promise<Lease | undefined> {
  const lease = new Lease(project, me, anchor.id);
  try {
    await lease.claim().catch(async (error: unknown) => {
      await explainRefusedClaim(project, anchor, isOwn, error);
      throw error;
    });
    const anchors = await outlastRivals(project, me);
    const mine = anchors.find(({ id }) => id === anchor.id);
    if (mine && lease.isAmong(mine.tags) && (mine === anchors[0] || !isSealed(anchors[0]))) {
      lease.hold(mine.tags);
      await takeOver(project, me, mine, origin);
      return lease;
    }
  } catch (error) {
    if (!hasStatus(error, 404)) {
      await lease.release();
      throw error;
    }
  }
  await lease.release();
  return undefined;
}

export async function takeLock(project: Project, origin: () => Promise<Origin>): Promise<Lease> {
  const { run, cloud, spec } = project;
  const me = await thisClaimant(run.env);
  let made: Anchor | undefined;
  try {
    for (let round = 0; round < ROUNDS; round++) {
      if (round > 0) await run.sleep(Math.random() * 1000);
      const anchors = await listAnchors(cloud, spec.name);
      const [rival] = rivalsOf(cloud, me, anchors);
      if (rival) throw lockedBy(project, rival);
      let [anchor] = anchors;
      if (!anchor && made && (await stillExists(project, made))) anchor = made;
      if (!anchor) {
        const { id, endpoint } = await origin();
        anchor = made = await createAnchor(project, id, endpoint);
      }
      const lease = await contend(project, me, anchor, anchor.id === made?.id, origin);
      if (lease) return lease;
    }
    throw new OverkubeError('locked', `The record of cluster ${spec.name} keeps changing under this run.`, {
      hint: 'Other runs are making or destroying it. Run the same command again when they have ended.',
    });
  } catch (error) {
    // The cause matters more than a duplicate, which the next apply deletes.
    if (made) await withdrawAnchor(project, made).catch(() => {});
    throw error;
  }
}

export async function removeClaims({ cloud, spec }: Project): Promise<string[]> {
  const holders = new Set<string>();
  for (const anchor of await listAnchors(cloud, spec.name)) {
    for (const claim of readClaims(anchor.tags)) {
      await deleteTags(cloud, anchor.id, [claim.tag]);
      holders.add(holderOf(claim));
    }
  }
  return [...holders];
}
