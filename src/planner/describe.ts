// Turns a schedule into the lines of a plan.
import type { Change } from '../model/plan/change.js';
import { type Machine, type Member, nodeKey } from '../model/state.js';
import type { Situation } from './situation.js';
import { type AddStep, batchesOf, type ChangeStep, type RemoveStep, roleNameOf, type Schedule } from './steps.js';

function about(node: Machine | Member): Pick<Change, 'kind' | 'name' | 'role' | 'node'> {
  return { kind: 'node', name: node.hostname, role: roleNameOf(node), node: node.hostname };
}

function describeAdd({ member, machine, temporary }: AddStep, replaced: RemoveStep | undefined): Change {
  if (machine) {
    const reason = machine.state === 'active' ? 'it has not joined the cluster yet' : `its server is ${machine.state}`;
    return { action: 'update', ...about(member), reason };
  }
  if (replaced) return { action: 'replace', ...about(member), reason: replaced.reason, fields: replaced.fields };
  const replacing = member.role.controlPlane ? 'the only controller is' : "its role's nodes are";
  return {
    action: 'create',
    ...about(member),
    reason: temporary ? `it stands in while ${replacing} replaced, and is then removed` : undefined,
    fields: [
      { name: 'image', to: member.role.image },
      { name: 'flavor', to: member.role.flavor },
    ],
  };
}

const REASONS: Record<ChangeStep['kind'], string | undefined> = {
  start: 'its server is started',
  revive: undefined,
  restart: 'it is not Ready, and is rebooted',
  configure: undefined,
  upgrade: 'its control plane is upgraded after an etcd snapshot',
  reconfigure: 'its control plane restarts where needed',
  refresh: 'it is drained, and rebooted if it needs it',
};

function reasonFor({ kind, fields, files = [], reboot }: ChangeStep): string | undefined {
  if (reboot) return 'it is drained and rebooted';
  if (kind === 'refresh' && fields.every(({ name }) => name === 'updateIdentifier'))
    return 'it is drained if a package changes, and rebooted if it needs it';
  const restarted = [files.includes('runtime') && 'containerd', files.includes('kubelet') && 'the kubelet'].filter(
    Boolean,
  );
  if (files.length === 0) return REASONS[kind];
  return `its files are written again${restarted.length > 0 ? `, and ${restarted.join(' and ')} restarted where theirs differ` : ''}`;
}

/** One line for each node, by its key. */
export function describeSchedule(schedule: Schedule): Map<string, Change> {
  const steps = batchesOf(schedule).flat();
  const removals = new Map(
    steps.flatMap((step) => (step.kind === 'remove' && 'id' in step.node ? [[nodeKey(step.node), step] as const] : [])),
  );
  const changes = new Map<string, Change>();
  for (const [key, { node, reason }] of removals) changes.set(key, { action: 'delete', ...about(node), reason });
  for (const step of steps) {
    if (step.kind === 'remove') continue;
    if (step.kind === 'add') {
      changes.set(nodeKey(step.member), describeAdd(step, removals.get(nodeKey(step.member))));
    } else if (!removals.has(nodeKey(step.machine))) {
      const earlier = changes.get(nodeKey(step.machine));
      changes.set(nodeKey(step.machine), {
        action: 'update',
        ...about(step.machine),
        reason: [earlier?.reason, reasonFor(step)].filter(Boolean).join('; ') || undefined,
        fields: [...(earlier?.fields ?? []), ...step.fields],
      });
    }
  }
  return changes;
}

/** Changes to what is kept about the cluster as a whole. */
export function describeRecord({ spec, retired, record }: Situation): Change[] {
  const before = new Map(Object.entries(record?.retired ?? {}));
  const after = new Map(Object.entries(retired));
  const fields = [
    ...[...new Set([...before.keys(), ...after.keys()])].map((role) => ({
      name: `retired ${role} indices`,
      from: before.get(role)?.join(' ') || undefined,
      to: after.get(role)?.join(' ') || undefined,
    })),
    {
      name: 'deletionProtection',
      from: String(record?.annotations.protected !== undefined),
      to: String(spec.deletionProtection),
    },
  ].filter(({ from, to }) => from !== to);
  return fields.length > 0 ? [{ action: 'update', kind: 'cluster', name: spec.name, fields }] : [];
}
