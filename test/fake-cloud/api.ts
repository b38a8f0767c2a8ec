// What the services have in common: replies, refusals, routes, versions and pages.

export class Reply {
  status: number;
  body: unknown;
  headers: Record<string, string>;

  constructor(status: number, body?: unknown, headers = {}) {
    this.status = status;
    this.body = body;
    this.headers = headers;
  }
}

/** Thrown by a route, and put in the error shape of its service. */
export class Refusal {
  status: number;
  message: string;
  type: string | undefined;
  headers: Record<string, string>;

  constructor(status: number, message: string, type?: string, headers = {}) {
    this.status = status;
    this.message = message;
    this.type = type;
    this.headers = headers;
  }
}

export function refuse(status: number, message: string, type?: string): never {
  throw new Refusal(status, message, type);
}

/** Routes are written `'GET servers/:id'`. The first that matches wins, and gets the parameters in order. */
export function router(routes) {
  const table = Object.entries(routes).map(([route, handle]) => {
    const [method, path] = route.split(' ');
    return { method, pattern: new RegExp(`^${path.replaceAll(/:\w+/g, '([^/]+)')}(?:\\.json)?$`), handle };
  });
  return (context, method, path) => {
    for (const route of table) {
      const match = route.method === method && route.pattern.exec(path);
      if (match) return route.handle(context, ...match.slice(1).map(decodeURIComponent));
    }
    return refuse(404, 'The resource could not be found.', 'HTTPNotFound');
  };
}

export const minorOf = (version: string) => Number(version.split('.')[1]);

/** The minor number of the microversion that a request asks for. */
export function negotiate({ headers }, service, min, max) {
  const [named, asked = min] = headers['openstack-api-version']?.split(' ') ?? [];
  const version = named === service ? asked : min;
  if (minorOf(version) >= minorOf(min) && minorOf(version) <= minorOf(max)) return minorOf(version);
  return refuse(406, `Version ${version} is not supported by the API. Minimum is ${min} and maximum is ${max}.`);
}

export const unknownKeys = (object, known) => Object.keys(object).filter((key) => !known.includes(key));

export const pick = (row, keys) => Object.fromEntries(keys.filter((key) => key in row).map((key) => [key, row[key]]));

/** The fault of Nova and Cinder: one key that varies with the status. */
export function namedFault({ status, message }) {
  const names = { 400: 'badRequest', 403: 'forbidden', 404: 'itemNotFound', 409: 'conflictingRequest' };
  const name = names[status] ?? ([413, 429].includes(status) ? 'overLimit' : 'computeFault');
  return { [name]: { code: status, message } };
}

export function matchesTags({ tags = [] }, query) {
  const listed = (name) => query.getAll(name).flatMap((value) => value.split(','));
  const has = (tag) => tags.includes(tag);
  return listed('tags').every(has) && (!query.has('tags-any') || listed('tags-any').some(has));
}

/** Whether a row has one of the values that the query gives, for each of these keys. */
export function matchesFields(row, query, keys) {
  const same = (value, text) => String(value) === (typeof value === 'boolean' ? text.toLowerCase() : text);
  return keys.every((key) => !query.has(key) || query.getAll(key).some((text) => same(row[key], text)));
}

/** One page. As on real services, a full page has a next one even when that is empty. */
export function paginate({ query, options, url }, rows, { defaultSize = 1000, badMarker = 400 } = {}) {
  const size = Math.min(Number(query.get('limit')) || defaultSize, options.pageSize);
  const marker = query.get('marker');
  const start = marker ? rows.findIndex(({ id }) => id === marker) + 1 : 0;
  if (marker && start === 0) refuse(badMarker, `marker [${marker}] not found`);
  const items = rows.slice(start, start + size);
  if (items.length < size) return { items, next: undefined };
  const next = new URL(url);
  next.searchParams.set('limit', String(size));
  next.searchParams.set('marker', items.at(-1).id);
  return { items, next };
}

export function linkedPage(collection, { items, next }, show) {
  const links = next && { [`${collection}_links`]: [{ rel: 'next', href: next.href }] };
  return { [collection]: items.map(show), ...links };
}

export const limitOf = ({ options }, name) => options.quotas[name] ?? -1;

export const exceeds = (context, name, total) => limitOf(context, name) >= 0 && total > limitOf(context, name);

export const sum = (rows, amount) => rows.reduce((total, row) => total + amount(row), 0);
