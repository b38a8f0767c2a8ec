// The least client that OpenStack takes: one login, kept-alive connections, no discovery and no retries.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { request } from 'undici';
import { cloudEntry } from '../../lab/scenarios/support/index.js';

export type Send = <T = unknown>(method: string, service: string, path: string, body?: object) => Promise<T>;

interface Token {
  token: { catalog: { type: string; endpoints: { interface: string; url: string }[] }[] };
}

const JSON_BODY = { 'content-type': 'application/json' };
export const POLL_SECONDS = 0.5;
const LONGEST_WAIT_SECONDS = 1800;

export async function logIn(concurrency = 1): Promise<Send> {
  const { auth_url, username, password, project_name } = cloudEntry().auth;
  const domain = { id: 'default' };
  const identity = { methods: ['password'], password: { user: { name: username, domain, password } } };
  const auth = { identity, scope: { project: { name: project_name, domain } } };
  const login = await request(`${auth_url}/auth/tokens`, {
    method: 'POST',
    headers: JSON_BODY,
    body: JSON.stringify({ auth }),
  });
  const { catalog } = ((await login.body.json()) as Token).token;
  const headers = {
    ...JSON_BODY,
    'x-auth-token': login.headers['x-subject-token'],
    'x-openstack-nova-api-version': '2.64',
  };
  const limits = new Map(catalog.map(({ type }) => [type, pLimit(concurrency)]));

  return (method, service, path, body) =>
    (limits.get(service) as LimitFunction)(async () => {
      const root = catalog
        .find(({ type }) => type === service)
        ?.endpoints.find((entry) => entry.interface === 'public');
      const reply = await request(`${root?.url}${path}`, { method, headers, body: body && JSON.stringify(body) });
      const text = await reply.body.text();
      if (reply.statusCode >= 300) throw new Error(`${method} ${path}: ${reply.statusCode} ${text}`);
      return text ? JSON.parse(text) : undefined;
    });
}

/** Asks at once and then often. Unlike a scenario's wait, it ends at the first error. */
export async function poll(what: string, isDone: () => Promise<boolean>, everySeconds = POLL_SECONDS): Promise<void> {
  const deadline = Date.now() + LONGEST_WAIT_SECONDS * 1000;
  while (!(await isDone())) {
    if (Date.now() > deadline) throw new Error(`waited ${LONGEST_WAIT_SECONDS} s for ${what}`);
    await sleep(everySeconds * 1000);
  }
}
