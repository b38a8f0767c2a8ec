// The cluster as a Mermaid flowchart. A role is one box, so the picture does not grow with the count.

import { membersOf } from '../model/members.js';
import { API_PORT } from '../model/network/security.js';
import { providerEnabled } from '../model/provider.js';
import type { Role } from '../model/roles.js';
import { DEFAULT_CIDR } from '../spec/access.js';
import type { Spec } from '../spec/schema.js';

const NAMES_SHOWN = 5;

/** The one way in which text enters a label: as entity codes, wherever Mermaid, Markdown or HTML could read into it. */
function label(...lines: (string | false | undefined)[]): string {
  const text = (line: string): string => line.replace(/[^\p{L}\p{N} .,:/()-]/gu, (sign) => `#${sign.codePointAt(0)};`);
  return `"${lines.flatMap((line) => (line ? [text(line)] : [])).join('<br/>')}"`;
}

function roleLabel(spec: Spec, role: Role, names: string[]): string {
  const hidden = names.length - (NAMES_SHOWN - 1);
  const shown = hidden > 1 ? [...names.slice(0, NAMES_SHOWN - 2), `(${hidden} more)`, names.at(-1)] : names;
  const sizes = role.dataVolumes.map(({ size }) => `${size} GiB`);
  const machine = spec.hosts ? [] : [role.flavor, role.image, ...sizes];
  return label(`${role.name}: ${names.length}`, machine.filter(Boolean).join(', '), ...shown);
}

function endpointLabel({ api, hosts }: Spec): string {
  const made = { auto: 'Octavia, or else a virtual IP', octavia: 'Octavia', 'virtual-ip': 'virtual IP' }[api.endpoint];
  const kind = hosts && api.endpoint !== 'virtual-ip' ? undefined : made;
  return label('Kubernetes API', kind, api.publicAddress ?? api.floatingIp ?? api.address);
}

function networkLabel({ network, hosts }: Spec): string {
  if (hosts) return label('Existing machines');
  return label(`Network ${network.existing ?? network.cidr ?? DEFAULT_CIDR}`);
}

export function renderTopology(spec: Spec): string {
  const members = membersOf(spec);
  const boxes = [...new Set(members.map(({ role }) => role))].map((role, at) => {
    const names = members.filter((member) => member.role === role).map(({ hostname }) => hostname);
    return { id: `role${at}`, controlPlane: role.controlPlane, label: roleLabel(spec, role, names) };
  });
  const controllers = boxes.filter((box) => box.controlPlane);
  const workers = boxes.filter((box) => !box.controlPlane);
  const { bastion } = spec.ssh;
  const lines = [
    `clients([${label('Operators and clients')}])`,
    `subgraph nodes[${networkLabel(spec)}]`,
    `  api{{${endpointLabel(spec)}}}`,
    ...boxes.map((box) => `  ${box.id}[${box.label}]`),
    'end',
    `clients -->|${API_PORT}| api`,
    ...(bastion ? [`clients -.->|SSH| bastion[${label('Bastion', bastion.address)}]`] : []),
    ...controllers.flatMap(({ id }) => [`api --> ${id}`, `${bastion ? 'bastion' : 'clients'} -.->|SSH| ${id}`]),
    ...workers.map(({ id }) => `${id} --> api`),
    ...(providerEnabled(spec) ? controllers.map(({ id }) => `${id} -->|cloud provider| cloud[(OpenStack)]`) : []),
  ];
  const title = `${spec.name}${spec.kubernetes ? `, Kubernetes ${spec.kubernetes}` : ''}`;
  return `---\ntitle: ${JSON.stringify(title)}\n---\nflowchart LR\n${lines.map((line) => `  ${line}\n`).join('')}`;
}
