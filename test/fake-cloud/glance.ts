import { paginate, Reply, refuse, router } from './api.js';
import { all, insert, OTHER_PROJECT_ID } from './state.js';

export function addImage(context, fields) {
  const usual = { status: 'active', visibility: 'public', os_hidden: false, min_disk: 0, min_ram: 0, tags: [] };
  const sizes = { size: 2 ** 29, virtual_size: 2 ** 31, disk_format: 'qcow2', container_format: 'bare' };
  return insert(context, 'images', { ...usual, ...sizes, owner: OTHER_PROJECT_ID, ...fields });
}

const show = ({ project_id: _, ...image }) => image;

/** What stands before a colon is an operator. */
function valuesOf(filter: string): string[] {
  const [, operator = 'eq', rest] = /^(?:([^:]*):)?(.*)$/s.exec(filter);
  if (operator === 'in') return rest.replaceAll('"', '').split(',');
  return operator === 'eq' ? [rest] : refuse(400, `Unable to filter by unknown operator '${operator}'.`);
}

function list(context) {
  const { query } = context;
  const hidden = query.get('os_hidden') === 'true';
  const filters = ['id', 'name', 'status', 'instance_uuid'].flatMap((key) =>
    query.has(key) ? [[key, valuesOf(query.get(key))]] : [],
  );
  const rows = all(context, 'images').filter(
    (image) =>
      image.os_hidden === hidden &&
      (image.visibility === 'community') === (query.get('visibility') === 'community') &&
      filters.every(([key, values]) => values.includes(image[key])),
  );
  const { items, next } = paginate(context, rows, { defaultSize: 25 });
  return { images: items.map(show), first: '/v2/images', ...(next && { next: `/v2/images${next.search}` }) };
}

export const glance = {
  version: 'v2',
  versions: () => new Reply(300, { versions: ['v2.15', 'v2.9', 'v2.0'].map((id) => ({ id, status: 'SUPPORTED' })) }),
  fault: ({ status, message }) => ({
    message: `${message}<br /><br />\n\n\n`,
    code: `${status} Error`,
    title: 'Error',
  }),
  route: router({
    'GET images': list,
    'GET images/:id': ({ state }, id) => show(state.images.get(id) ?? refuse(404, `No image found with ID ${id}`)),
  }),
};
