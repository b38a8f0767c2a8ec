import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { connectFromPod } from '../../../src/clients/kubernetes/credentials.js';
import { Unreachable } from '../../../src/clients/ssh/connection.js';
import { Run } from '../../../src/core/run.js';
import { apiOf } from '../../../src/node/access/api-tunnel.js';
import { SshHost } from '../../../src/node/access/ssh-host.js';
import { scratchFolder } from '../../scratch.js';
import { selfSigned, tlsServer } from './server.js';

const NODE = { apiVersion: 'v1', resource: 'nodes', name: 'w1' };
const clock = { now: Date.now, sleep: async () => {} };

/** A controller whose files are in a scratch folder, and whose port 6443 is the server's. */
function controller(server, forwards: boolean, ca = server.ca) {
  const [etc, memory] = [scratchFolder(), scratchFolder()];
  const user = { 'client-certificate-data': btoa(server.admin.cert), 'client-key-data': btoa(server.admin.key) };
  const clusters = [{ cluster: { 'certificate-authority-data': btoa(ca) } }];
  writeFileSync(join(etc, 'admin.conf'), JSON.stringify({ clusters, users: [{ user }] }));
  const lines = [];
  const connection = {
    closed: false,
    close() {},
    async forward() {
      if (!forwards) throw new Unreachable('(SSH) Channel open failure: open failed');
      const socket = connect(server.port, '127.0.0.1');
      return Duplex.from({ readable: socket, writable: socket });
    },
    async exec({ line, stdin, stdout = undefined }) {
      lines.push(line);
      const local = line
        .replaceAll('/run/', `${memory}/`)
        .replace('/etc/kubernetes', etc)
        .replace(':6443', `:${server.port}`);
      // sshd gives a command pipes, and Node gives it sockets, which /dev/stdin cannot open.
      const child = spawn('bash', ['-c', `exec ${local} < <(cat 2>/dev/null)`]);
      onTestFinished(() => void child.kill());
      child.stdin.on('error', () => {});
      if (typeof stdin === 'string') child.stdin.end(stdin);
      else stdin.pipe(child.stdin);
      const output = stdout ? void child.stdout.pipe(stdout, { end: false }) : text(child.stdout);
      const [stderr, [status]] = await Promise.all([text(child.stderr), once(child, 'close')]);
      return { status, stdout: (await output) ?? '', stderr };
    },
  };
  const run = new Run({ clock });
  const target = { name: 'c0', address: '127.0.0.1', port: 22, user: 'root', hostKeys: () => [] };
  const host = new SshHost(
    run,
    target,
    async () => connection,
    () => 0,
  );
  return { api: () => apiOf(run, host), lines, memory };
}

describe.each([
  ['an SSH tunnel', true],
  ['a controller whose sshd forbids forwarding', false],
])('through %s', (_, forwards) => {
  test('large requests go at once over one connection, as the administrator', async () => {
    const padding = 'ÿ'.repeat(300_000);
    const server = await tlsServer({ padding });
    const { api, lines, memory } = controller(server, forwards);
    const send = () => api().apply(NODE, padding, z.any(), { fieldManager: 'test' });
    for (const reply of [...(await Promise.all([send(), send(), send()])), await send()]) {
      expect(reply).toEqual({ user: 'admin', body: padding, padding });
    }
    expect(server.sessions).toHaveLength(1);
    expect(lines.join()).not.toContain('PRIVATE');
    expect(readdirSync(memory)).toEqual([]);
  });

  test('a connection that broke is made again', async () => {
    const server = await tlsServer();
    const { api } = controller(server, forwards);
    await api().ready();
    await server.hangUp();
    expect(await api().get(NODE, z.any())).toMatchObject({ user: 'admin' });
    expect(server.sessions).toHaveLength(2);
  });

  test('a server with another authority or another name is sent nothing', async () => {
    const [stranger, misnamed] = [await tlsServer(), await tlsServer({ name: 'other' })];
    const controllers = [controller(stranger, forwards, selfSigned('kubernetes').cert), controller(misnamed, forwards)];
    for (const { api, memory } of controllers) {
      await expect(api().ready()).rejects.toMatchObject({ code: 'host', message: expect.stringMatching(/cert/) });
      expect(readdirSync(memory)).toEqual([]);
    }
    expect([...stranger.seen, ...misnamed.seen]).toEqual([]);
  });
});

describe('from a pod', () => {
  function pod(server, ca = server.ca) {
    const folder = scratchFolder();
    const setToken = (token: string) => writeFileSync(join(folder, 'token'), `${token}\n`);
    writeFileSync(join(folder, 'ca.crt'), ca);
    setToken('first');
    const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(server.port) };
    const { api, close } = connectFromPod(new Run({ env, clock }), folder);
    onTestFinished(close);
    return { api, setToken };
  }

  test("the service account's token is sent, and a renewed one is taken up", async () => {
    const server = await tlsServer();
    const { api, setToken } = pod(server);
    expect(await api.get(NODE, z.any())).toMatchObject({ user: 'Bearer first' });
    setToken('second');
    expect(await api.get(NODE, z.any())).toMatchObject({ user: 'Bearer second' });
    expect(server.sessions).toHaveLength(1);
  });

  test.runIf(process.platform === 'linux')('a connection on which nothing arrives is probed', async () => {
    const server = await tlsServer();
    await pod(server).api.ready();
    // The kernel's table: the remote address, the state, the queues, and then the timer, of which 2 is keep-alive.
    const port = server.port.toString(16).toUpperCase().padStart(4, '0');
    await expect.poll(() => readFileSync('/proc/net/tcp', 'utf8')).toMatch(new RegExp(`:${port} 01 \\S+ 02:`));
  });

  test('the token goes to no server of another authority', async () => {
    const server = await tlsServer();
    await expect(pod(server, selfSigned('kubernetes').cert).api.ready()).rejects.toThrow(/certificate/);
    expect(server.seen).toEqual([]);
  });

  test('outside a pod, the error says so', () => {
    expect(() => connectFromPod(new Run({ env: {} }))).toThrow(/KUBERNETES_SERVICE_HOST/);
  });
});
