// What the agent costs while nothing happens, at 5 and at 500 fake nodes.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CHECKOUT, run, start, temporaryDirectory } from '../lab/scenarios/support/index.js';
import { FRUGAL_NODE } from '../src/addons/agent/workload.js';
import type { ApiRequest } from '../src/clients/kubernetes/transport.js';
import { parseSpec } from '../src/config/load.js';
import { apply } from '../src/operations/apply.js';
import { FakeAgent } from '../test/agent/fake-agent.js';
import { FakeCloud } from '../test/fake-cloud/index.js';
import { FakeHosts } from '../test/fake-hosts/index.js';
import { type Context, turns } from './benchmark.js';

const WATCHED_SECONDS = 45;
/** The list of a real Node's images, its managed fields and the rest come to about this. */
const NODE_PADDING = Array.from({ length: 50 }, (_, at) => ({
  names: [`registry.test/image-${at}@sha256:${'0'.repeat(100)}`],
}));

async function build(nodes: number): Promise<FakeHosts> {
  const hosts = new FakeHosts(new FakeCloud({ octavia: false }));
  const open = { allowedCidrs: ['0.0.0.0/0'] };
  const spec = parseSpec({
    ...{ name: 'idle', kubernetes: '1.34.3', image: 'debian-12', flavor: 'm1.small', ssh: open, api: open },
    roles: { Compute: { count: nodes - 1, autoscale: { max: 1000 } } },
    repair: { enabled: true },
  });
  await apply(spec, hosts.runOptions());
  return hosts;
}

/** Serves the fake API as a pod finds it, and gives the variables that lead there. */
async function serveApi(hosts: FakeHosts, origin: string): Promise<{ env: NodeJS.ProcessEnv; close(): void }> {
  const folder = temporaryDirectory('idle');
  const [cert, key] = [join(folder, 'tls.crt'), join(folder, 'tls.key')];
  const subject = ['-subj', '/CN=kubernetes', '-addext', 'subjectAltName=DNS:kubernetes'];
  await run('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject]);
  for (const name of ['ca.crt', 'peer.crt', 'token'])
    writeFileSync(join(folder, name), name === 'token' ? name : readFileSync(cert));
  const secret = hosts.state.cluster.objects.get('Secret kube-system/overkube-agent-access');
  secret.data['content.json'] = btoa(atob(secret.data['content.json']).replace(/http:\/\/[^/]+/, origin));
  const server = createSecureServer({ cert: readFileSync(cert), key: readFileSync(key) }, async (request, response) => {
    const { method, url: path, headers } = request;
    const asked = { method, path, headers, body: await text(request) } as ApiRequest;
    const { status, body } = await hosts.podApi().send(asked, new AbortController().signal);
    response
      .writeHead(status)
      .end(body.replaceAll('"nodeInfo":', `"images":${JSON.stringify(NODE_PADDING)},"nodeInfo":`));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const port = String((server.address() as AddressInfo).port);
  const env = {
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: port,
    SERVICE_ACCOUNT_FOLDER: folder,
    TLS_FOLDER: folder,
  };
  return { env, close: () => void server.close() };
}

/** The most that the built agent holds, in MB, once it has seen the cloud. */
async function idleMemory(hosts: FakeHosts, nodes: number): Promise<number> {
  const cloud = await hosts.cloud.listen();
  const { env, close } = await serveApi(hosts, cloud.origin);
  const agent = start(process.execPath, [...FRUGAL_NODE.flags, `${CHECKOUT}dist/agent/main.cjs`], {
    env: { ...env, ...FRUGAL_NODE.env },
    show: 'all',
  });
  const samples = [];
  for (let second = 0; second < WATCHED_SECONDS; second++) {
    await sleep(1000);
    samples.push(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${agent.pid}/status`, 'utf8'))?.[1]));
  }
  const metrics = await (await fetch('http://127.0.0.1:8085/metrics')).text();
  assert.match(metrics, new RegExp(`^overkube_agent_group_target_nodes\\{group="Compute"\\} ${nodes - 1}$`, 'm'));
  await agent.kill('SIGTERM');
  close();
  await cloud.close();
  return (Math.max(...samples.slice(WATCHED_SECONDS / 3)) * 1024) / 1e6;
}

export async function agentIdle(context: Context): Promise<void> {
  const sizes = { small: 5, large: context.nodes ?? 500 };
  const built = { small: await build(sizes.small), large: await build(sizes.large) };
  for (const [size, original] of turns(context, built)) {
    const hosts = original.clone();
    await new FakeAgent(hosts).runFor(3600);
    context.record(
      `requests ${size}`,
      hosts.cloud.log.filter(({ url }) => !new URL(url).searchParams.has('marker')).length,
    );
    if (size === 'large') context.record('memory large', await idleMemory(original.clone(), sizes.large));
  }
}
