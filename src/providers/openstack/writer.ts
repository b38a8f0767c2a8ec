// The writes that the executor asks for: the resources' own actions, the life of a server, and the record.
import pLimit from 'p-limit';
import { editAnnotations } from '../../model/annotations.js';
import { type Machine, nodeKey } from '../../model/state.js';
import { runOperation } from '../operation.js';
import type { Writer } from '../provider.js';
import { snapshotServer } from './api/images.js';
import type { Server } from './api/schemas.js';
import { type Live, present } from './live.js';
import { RESOURCES } from './resources/index.js';
import { isBroken, sendTo } from './resources/load-balancer.js';
import { createServer } from './resources/server.js';
import { writeRecord } from './state/anchor.js';
import { foundationWith } from './state/endpoint.js';
import { interfaceOf } from './state/ports/role-networks.js';
import { annotationEntries, type Entries, readRecord, retiredEntry } from './state/record.js';
import { ANNOTATION_PREFIX, stateOf } from './state/server-metadata.js';

const OPERATIONS = RESOURCES.flatMap(({ operations }) => operations);

export function cloudWriter(live: Live): Writer {
  const { project, observed, servers } = live;
  const recordInTurn = pLimit(1);

  const record = (entries: Entries): Promise<void> =>
    recordInTurn(async () => {
      const anchor = present(observed.owned.anchors[0], 'a lock');
      await writeRecord(project.cloud, anchor, entries);
      Object.assign(present(observed.record, 'a lock'), readRecord(anchor.tags));
    });

  const serverOf = (machine: Machine): Server | undefined => observed.nodes.of(nodeKey(machine)).server;

  const power = async (machine: Machine, change: (server: Server) => Promise<Server>): Promise<boolean> => {
    const parts = observed.nodes.of(nodeKey(machine));
    const server = present(parts.server, 'a server');
    parts.server = { ...server, ...(await change(server)) };
    live.refresh(nodeKey(machine));
    return stateOf(parts.server) === 'active';
  };

  return {
    machines: live.machines,
    run: (action) => runOperation(OPERATIONS, live, action),
    foundation: () => present(foundationWith(observed, live.endpoint?.address, live.floatingAddress), 'an endpoint'),
    inDoubt: () => project.inDoubt,
    interfacesOf(member) {
      const dnsServers = project.spec.network.dnsServers ?? observed.layout.subnet?.dns_nameservers ?? [];
      return observed.nodes.of(nodeKey(member)).extraPorts.map((port) => interfaceOf(port, observed.all, dnsServers));
    },
    create: (member, boot) => createServer(live, member, boot),
    start: async (machine) => void (await power(machine, (server) => servers.start(server))),
    restart: (machine) => power(machine, (server) => servers.restart(server)),
    async stop(machine) {
      const server = serverOf(machine);
      if (server && machine.state !== 'deleting') await servers.stop(server);
    },
    async delete(machine) {
      const server = serverOf(machine);
      if (server) await servers.delete(server);
      observed.nodes.of(nodeKey(machine)).server = undefined;
      live.machines.delete(nodeKey(machine));
    },
    snapshot: (machine, name, properties) =>
      snapshotServer(project, present(serverOf(machine), 'a server'), name, properties),
    async annotate(machine, edits) {
      // Nova removes one key in each request, so those that are not there are left out.
      const due = Object.entries(edits).filter(([key, value]) => value !== undefined || key in machine.annotations);
      const metadata = Object.fromEntries(due.map(([key, value]) => [ANNOTATION_PREFIX + key, value]));
      if (machine.serverId) await servers.annotate(machine.serverId, metadata);
      editAnnotations(machine.annotations, edits);
    },
    annotateCluster: (edits) => record(annotationEntries(edits)),
    retire: (retired) => record(retiredEntry(retired)),
    async balance(controllers) {
      // The plan has refused any change of controllers behind a balancer that stays in ERROR.
      const frozen = observed.owned.balancers.some((one) => one.id === live.balancerId && isBroken(one));
      if (!live.balancerId || frozen) return;
      await sendTo(
        live,
        controllers.flatMap(({ hostname, address }) => (address ? [{ name: hostname, address }] : [])),
      );
    },
  };
}
