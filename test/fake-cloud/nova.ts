import {
  exceeds,
  limitOf,
  linkedPage,
  matchesFields,
  matchesTags,
  namedFault,
  negotiate,
  paginate,
  pick,
  Reply,
  refuse,
  router,
} from './api.js';
import { detach, findVolume } from './cinder.js';
import { addImage } from './glance.js';
import {
  attachTo,
  boot,
  checkAttachable,
  checkKeys,
  checkMetadata,
  checkTags,
  invalid,
  transitions,
  usage,
} from './nova-boot.js';
import { all, insert, later, PROJECT, USER } from './state.js';

const FILTERS = ['name', 'status', 'tags', 'tags-any', 'limit', 'marker', 'sort_key', 'sort_dir', 'changes-since'];
const VM_STATES = {
  BUILD: 'building',
  ERROR: 'error',
  SHUTOFF: 'stopped',
  PAUSED: 'paused',
  SUSPENDED: 'suspended',
  SHELVED: 'shelved',
  SHELVED_OFFLOADED: 'shelved',
  RESCUE: 'rescued',
  SOFT_DELETED: 'soft-delete',
};

const findServer = ({ state }, id) => state.servers.get(id) ?? refuse(404, `Instance ${id} could not be found.`);
const findGroup = ({ state }, id) =>
  state.server_groups.get(id) ?? refuse(404, `Instance group ${id} could not be found.`);
const vmState = ({ status }) => VM_STATES[status] ?? 'active';

function serverIn(context, id, action, vmStates = ['active', 'stopped']) {
  const server = findServer(context, id);
  if (server.locked) refuse(409, `Instance ${id} is locked`);
  if (vmStates.includes(vmState(server))) return server;
  return refuse(409, `Cannot '${action}' instance ${id} while it is in vm_state ${vmState(server)}`);
}

function addressesOf(context, server) {
  const addresses = {};
  for (const port of [...server.askedPorts, ...server.ownPorts].map((id) => context.state.ports.get(id))) {
    if (port?.device_id !== server.id) continue;
    const floating = all(context, 'floatingips').filter(({ port_id }) => port_id === port.id);
    addresses[context.state.networks.get(port.network_id).name] = [
      ...port.fixed_ips.map(({ ip_address }) => ({ version: 4, addr: ip_address, 'OS-EXT-IPS:type': 'fixed' })),
      ...floating.map((one) => ({ version: 4, addr: one.floating_ip_address, 'OS-EXT-IPS:type': 'floating' })),
    ];
  }
  return addresses;
}

function show(context, server) {
  const { version } = context;
  const { flavor } = server;
  const embedded = { ...pick(flavor, ['vcpus', 'ram', 'disk']), original_name: flavor.name, extra_specs: {} };
  return {
    ...pick(server, ['id', 'name', 'status', 'metadata', 'image', 'created', 'fault', 'locked']),
    ...(version >= 19 && { description: server.description }),
    ...(version >= 26 && { tags: server.tags }),
    ...{ tenant_id: server.project_id, user_id: USER.id, updated: server.created, key_name: null },
    flavor: version >= 47 ? embedded : { id: flavor.id },
    addresses: addressesOf(context, server),
    config_drive: server.config_drive ? 'True' : '',
    'OS-EXT-AZ:availability_zone': server.zone,
    'OS-EXT-STS:task_state': server.task,
    'OS-EXT-STS:vm_state': vmState(server),
    'os-extended-volumes:volumes_attached': server.volumes,
  };
}

/** Nova keeps a server that got no host in a cell of its own, where the list does not look for faults. */
function listed(context, server) {
  const { fault, ...rest } = show(context, server);
  return fault?.message.startsWith('No valid host') ? rest : { ...rest, fault };
}

function list(context, view) {
  const { query, version } = context;
  if (version >= 75) checkKeys('query', Object.fromEntries(query), FILTERS);
  const name = new RegExp(query.get('name') ?? '');
  const rows = all(context, 'servers').filter(
    (server) =>
      server.status !== 'SOFT_DELETED' &&
      name.test(server.name) &&
      matchesFields(server, query, ['status']) &&
      (version < 26 || matchesTags(server, query)),
  );
  return linkedPage('servers', paginate(context, rows.reverse()), view);
}

const WAKING = { unpause: ['paused'], resume: ['suspended'], unshelve: ['shelved'], unrescue: ['rescued'] };
const ACTIONS = {
  'os-start': { from: ['stopped'], task: 'powering-on', transition: 'serverBuilt' },
  'os-stop': { from: ['active', 'error'], task: 'powering-off', transition: 'serverStopped' },
  reboot: { from: ['active', 'stopped', 'error'], task: 'rebooting', transition: 'serverRestarted' },
  ...Object.fromEntries(
    Object.entries(WAKING).map(([action, from]) => [action, { from, task: action, transition: 'serverBuilt' }]),
  ),
};

function remove(context, id) {
  findServer(context, id).task = 'deleting';
  later(context, context.options.pendingSeconds, 'serverGone', 'servers', id);
}

function act(context, id) {
  const [name] = Object.keys(context.body);
  if (name === 'forceDelete') {
    if (context.options.softDelete === 'only') refuse(403, "Policy doesn't allow force_delete to be performed.");
    remove(context, id);
    return new Reply(202);
  }
  if (name === 'createImage') {
    const { metadata, ...image } = context.body.createImage;
    addImage(context, { ...metadata, ...image, instance_uuid: serverIn(context, id, name).id });
    return new Reply(202);
  }
  if (name === 'os-getConsoleOutput') {
    if (['BUILD', 'ERROR'].includes(findServer(context, id).status)) refuse(409, `Instance ${id} is not ready`);
    const lines = context.options.consoleLog.split('\n');
    return { output: lines.slice(-(context.body[name]?.length ?? lines.length)).join('\n') };
  }
  const { from, task, transition } = ACTIONS[name] ?? refuse(400, `There is no such action: ${name}`);
  const server = serverIn(context, id, name, from);
  if (server.task) refuse(409, `Cannot '${name}' instance ${id} while it is in task_state ${server.task}`);
  Object.assign(server, { task, guestRuns: false }, name === 'reboot' && { status: 'REBOOT' });
  later(context, context.options.pendingSeconds, transition, 'servers', id);
  return new Reply(202);
}

function setMetadata(context, id, change) {
  const server = serverIn(context, id, 'update metadata');
  server.metadata = checkMetadata(change(server.metadata));
  return { metadata: server.metadata };
}

function setTags(context, id, change) {
  if (context.version < 26) refuse(404, 'The resource could not be found.');
  const server = serverIn(context, id, 'update tag');
  server.tags = checkTags([...new Set(change(server.tags))]);
  return { tags: server.tags };
}

function showAttachment(context, serverId, id) {
  return { id, volumeId: id, serverId, device: findVolume(context, id).attachments[0].device };
}

function attachVolume(context, id) {
  const server = serverIn(context, id, 'attach_volume');
  const { volumeId, delete_on_termination } = context.body.volumeAttachment;
  const volume = findVolume(context, volumeId);
  checkAttachable(context, volume, server.zone);
  attachTo(context, server, volume, delete_on_termination);
  return context.version >= 101 ? new Reply(202) : { volumeAttachment: showAttachment(context, id, volumeId) };
}

function detachVolume(context, id, volumeId) {
  const server = serverIn(context, id, 'detach_volume');
  if (!server.volumes.some((volume) => volume.id === volumeId)) {
    refuse(404, `Instance ${id} is not attached to volume ${volumeId}`);
  }
  server.volumes = server.volumes.filter((volume) => volume.id !== volumeId);
  detach(context, findVolume(context, volumeId));
  return new Reply(202);
}

function showGroup({ version }, { policy, ...group }) {
  return { ...group, ...(version >= 64 ? { policy, rules: {} } : { policies: [policy], metadata: {} }) };
}

function addGroup(context) {
  const { version, state } = context;
  const given = context.body.server_group;
  checkKeys('server_group', given, version >= 64 ? ['name', 'policy', 'rules'] : ['name', 'policies']);
  const policy = given.policy ?? given.policies?.[0];
  const known = version >= 15 ? /^(soft-)?(anti-)?affinity$/ : /^(anti-)?affinity$/;
  if (!known.test(policy)) invalid('policy', `'${policy}' is not one of the policies`);
  if (exceeds(context, 'server_groups', state.server_groups.size + 1))
    refuse(403, 'Quota exceeded, too many server groups.');
  return {
    server_group: showGroup(context, insert(context, 'server_groups', { name: given.name, policy, members: [] })),
  };
}

function limits(context) {
  const { instances, cores, ram } = usage(context);
  const absolute = {
    ...{ maxTotalInstances: limitOf(context, 'instances'), totalInstancesUsed: instances },
    ...{ maxTotalCores: limitOf(context, 'cores'), totalCoresUsed: cores },
    ...{ maxTotalRAMSize: limitOf(context, 'ram'), totalRAMUsed: ram },
    ...{ maxServerGroups: limitOf(context, 'server_groups'), totalServerGroupsUsed: context.state.server_groups.size },
    ...{ maxServerGroupMembers: limitOf(context, 'server_group_members'), maxServerMeta: 128, maxTotalKeypairs: 100 },
  };
  return { limits: { rate: [], absolute } };
}

const brief = (row) => pick(row, ['id', 'name']);
const showFlavor = ({ project_id: _, ...flavor }) => flavor;
const listFlavors = (context, view) => linkedPage('flavors', paginate(context, all(context, 'flavors')), view);

const route = router({
  'GET servers': (context) => list(context, brief),
  'GET servers/detail': (context) => list(context, (server) => listed(context, server)),
  'POST servers': boot,
  'GET servers/:id': (context, id) => ({ server: show(context, findServer(context, id)) }),
  'PUT servers/:id': (context, id) => ({
    server: show(context, Object.assign(findServer(context, id), pick(context.body.server, ['name', 'description']))),
  }),
  'DELETE servers/:id': (context, id) => {
    if (context.options.softDelete) Object.assign(findServer(context, id), { status: 'SOFT_DELETED' });
    else remove(context, id);
  },
  'POST servers/:id/action': act,
  'GET servers/:id/metadata': (context, id) => ({ metadata: findServer(context, id).metadata }),
  'POST servers/:id/metadata': (context, id) =>
    setMetadata(context, id, (old) => ({ ...(context.metadataRead ?? old), ...context.body.metadata })),
  'PUT servers/:id/metadata': (context, id) => setMetadata(context, id, () => context.body.metadata),
  'PUT servers/:id/metadata/:key': (context, id) => {
    setMetadata(context, id, (old) => ({ ...old, ...context.body.meta }));
    return { meta: context.body.meta };
  },
  'DELETE servers/:id/metadata/:key': (context, id, key) => {
    if (!(key in findServer(context, id).metadata)) refuse(404, 'Metadata item was not found');
    setMetadata(context, id, ({ [key]: _, ...rest }) => rest);
  },
  'GET servers/:id/tags': (context, id) => ({ tags: findServer(context, id).tags }),
  'PUT servers/:id/tags': (context, id) => setTags(context, id, () => context.body.tags),
  'PUT servers/:id/tags/:tag': (context, id, tag) => {
    setTags(context, id, (tags) => [...tags, tag]);
    return new Reply(201);
  },
  'DELETE servers/:id/tags/:tag': (context, id, tag) => {
    if (!findServer(context, id).tags.includes(tag)) refuse(404, `Instance ${id} has no tag '${tag}'`);
    setTags(context, id, (tags) => tags.filter((other) => other !== tag));
  },
  'GET servers/:id/os-volume_attachments': (context, id) => ({
    volumeAttachments: findServer(context, id).volumes.map((volume) => showAttachment(context, id, volume.id)),
  }),
  'POST servers/:id/os-volume_attachments': attachVolume,
  'DELETE servers/:id/os-volume_attachments/:volume': detachVolume,
  // This list has no links: it takes `limit` and `offset`, and stops silently at the operator's maximum.
  'GET os-server-groups': (context) => ({
    server_groups: all(context, 'server_groups').map((group) => showGroup(context, group)),
  }),
  'POST os-server-groups': addGroup,
  'GET os-server-groups/:id': (context, id) => ({ server_group: showGroup(context, findGroup(context, id)) }),
  'DELETE os-server-groups/:id': (context, id) => {
    context.state.server_groups.delete(findGroup(context, id).id);
  },
  'GET flavors': (context) => listFlavors(context, brief),
  'GET flavors/detail': (context) => listFlavors(context, showFlavor),
  'GET flavors/:id': ({ state }, id) => ({
    flavor: showFlavor(state.flavors.get(id) ?? refuse(404, `Flavor ${id} could not be found.`)),
  }),
  'GET os-availability-zone': ({ options }) => ({
    availabilityZoneInfo: options.computeZones.map((zoneName) => ({
      zoneName,
      zoneState: { available: true },
      hosts: null,
    })),
  }),
  'GET limits': limits,
  'GET os-quota-sets/:project/detail': (context) => {
    const used = { ...usage(context), server_groups: context.state.server_groups.size, server_group_members: 0 };
    const detail = ([name, in_use]) => [name, { limit: limitOf(context, name), in_use, reserved: 0 }];
    return { quota_set: { id: PROJECT.id, ...Object.fromEntries(Object.entries(used).map(detail)) } };
  },
});

const current = ({ options }) => ({
  id: 'v2.1',
  status: 'CURRENT',
  min_version: '2.1',
  version: options.computeVersion,
});

export const nova = {
  version: 'v2.1',
  versions: (context) => ({
    versions: [{ id: 'v2.0', status: 'SUPPORTED', min_version: '', version: '' }, current(context)],
  }),
  fault: namedFault,
  transitions,
  route(context, method, path) {
    if (path === '') return { version: current(context) };
    const version = negotiate(context, 'compute', '2.1', context.options.computeVersion);
    return route(
      { ...context, version },
      method,
      path.replace(`${PROJECT.id}/`, (id, at) => (at === 0 ? '' : id)),
    );
  },
};
