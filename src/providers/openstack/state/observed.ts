// A cluster as one look at the cloud found it.
import type { Problem } from '../../../core/errors.js';
import type { Warning } from '../../../core/events.js';
import type { Group } from '../../../model/network/security.js';
import type { ClusterRecord } from '../../../model/state.js';
import type { SpecWith } from '../../../spec/schema.js';
import type { Project } from '../api/project.js';
import type { SecurityGroup } from '../api/schemas.js';
import { DiffBuilder } from '../diff-builder.js';
import { chooseEndpoint } from '../endpoint-choice.js';
import { type EndpointKind, isSealed } from './anchor.js';
import { endpointKindOf, recordOf } from './cluster-record.js';
import { type Inventory, readInventory } from './inventory.js';
import { type Layout, layoutOf } from './layout.js';
import { type Nodes, nodesOf } from './machines.js';
import { type Disowned, type Owned, ownershipOf, standingResources } from './ownership.js';

export interface Observed {
  spec: SpecWith<'name'>;
  projectId: string;
  all: Inventory;
  owned: Owned;
  disowned: Disowned;
  record: ClusterRecord | undefined;
  /** Set while there is no whole record, and once this run's lock has made it. */
  recordMade: 'anew' | 'from-marks' | undefined;
  nodes: Nodes;
  layout: Layout;
  /** For `plan` and `apply` to say. `destroy` and `status` must work in spite of them. */
  layoutFaults: { problems: Problem[]; warnings: Warning[] };
  endpointKind: EndpointKind;
}

export async function observe(project: Project): Promise<Observed> {
  const { cloud, spec } = project;
  const all = await readInventory(project);
  const { owned, disowned } = ownershipOf(spec.name, cloud.projectId, all);
  const record = recordOf(owned);
  const layoutFaults = new DiffBuilder();
  const layout = layoutOf(spec, all, owned, layoutFaults);
  return {
    spec,
    projectId: cloud.projectId,
    all,
    owned,
    disowned,
    record,
    recordMade: isSealed(owned.anchors[0]) ? undefined : standingResources(owned).length > 0 ? 'from-marks' : 'anew',
    nodes: nodesOf(owned, all, record?.id),
    layout,
    layoutFaults,
    endpointKind: endpointKindOf(owned) ?? (await chooseEndpoint(project, layout)),
  };
}

export function groupsOf({ owned }: Observed): Partial<Record<Group, SecurityGroup>> {
  const find = (name: Group): SecurityGroup | undefined => owned.securityGroups.find(({ mark }) => mark.kind === name);
  return { controllers: find('controllers'), workers: find('workers') };
}
