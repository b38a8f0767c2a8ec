// The real SSH client, against servers on loopback that record what they are sent and run nothing.
import { createHmac, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { loadIdentity } from '../../../src/clients/ssh/identity.js';
import { fingerprint, generateKey, keyData, ssh2 } from '../../../src/clients/ssh/keys.js';
import { knownHostKeys } from '../../../src/clients/ssh/known-hosts.js';
import { Run } from '../../../src/core/run.js';
import { Fleet } from '../../../src/node/access/fleet.js';
import { script } from '../../../src/node/access/script.js';
import { specSchema } from '../../../src/spec/schema.js';
import { VirtualClock } from '../../fake-cloud/clock.js';
import { scratchFile, scratchFolder } from '../../scratch.js';

const { Server, utils, AgentProtocol } = ssh2();
const [operator, stranger] = [generateKey(), generateKey()];
const LOOPBACK = '127.0.0.1';

const succeed = (channel) => {
  channel.write('answer');
  channel.exit(0);
  channel.end();
};

async function sshServer(answer = (channel, _client, _count) => succeed(channel), onlyPort?: number) {
  const key = generateKey();
  const seen = { logins: 0, commands: [] };
  const server = new Server({ hostKeys: [key.privateKey] }, (client) => {
    client.setNoDelay(true).on('error', () => undefined);
    client.on('authentication', (login) => {
      seen.logins++;
      login.key?.data.toString('base64') === keyData(operator.publicKey) ? login.accept() : login.reject();
    });
    client.on('tcpip', (accept, reject, { destPort }) => {
      if (destPort !== onlyPort) return reject();
      const [channel, socket] = [accept(), connect(destPort, LOOPBACK)];
      // As OpenSSH does, it passes a hanging up on as the end of one direction only.
      socket.on('error', () => undefined).on('end', () => channel.eof());
      channel.pipe(socket).pipe(channel, { end: false });
    });
    client.on('session', (accept) =>
      accept().on('exec', (start, _, { command }) => {
        const [channel, chunks] = [start(), []];
        channel.on('data', (chunk) => chunks.push(chunk));
        channel.on('end', () => answer(channel, client, seen.commands.push({ command, stdin: chunks.join('') })));
      }),
    );
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  onTestFinished(() => void server.close());
  return { seen, name: 'node', address: LOOPBACK, port: server.address().port, hostKeys: [key.publicKey] };
}

const STEP = script('static/write-mark', { mark: 'secret' });

function fleetOf(ssh = {}, key = operator) {
  const spec = specSchema.parse({ ssh: { identityFile: scratchFile(key.privateKey), ...ssh } });
  const fleet = new Fleet(new Run({ env: {}, clock: new VirtualClock() }), spec);
  onTestFinished(() => fleet.close());
  return fleet;
}

describe('a host', () => {
  test('gets its script on standard input, and none of it in the command line', async () => {
    const node = await sshServer();
    expect(await fleetOf().direct(node).change('step', STEP)).toBe('answer');
    expect(node.seen.commands).toEqual([{ command: 'sudo -n bash -s', stdin: expect.stringContaining('secret') }]);
  });

  test('whose key has changed is sent nothing, not even a login', async () => {
    const node = await sshServer();
    const host = fleetOf().direct({ ...node, hostKeys: [stranger.publicKey] });
    await expect(host.read('step', STEP)).rejects.toMatchObject({
      code: 'host-key',
      message: expect.stringContaining(fingerprint(keyData(node.hostKeys[0]))),
    });
    await expect(
      fleetOf()
        .direct({ ...node, hostKeys: [] })
        .connect(),
    ).rejects.toMatchObject({ code: 'host-key' });
    expect(node.seen).toEqual({ logins: 0, commands: [] });
  });

  test('is sent the step again after a dropped connection, but not for ever', async () => {
    const flaky = await sshServer((channel, client, count) => (count < 3 ? client.end() : succeed(channel)));
    expect([await fleetOf().direct(flaky).read('step', STEP), flaky.seen.commands.length]).toEqual(['answer', 3]);
    const broken = await sshServer((_, client) => client.end());
    await expect(fleetOf().direct(broken).read('step', STEP)).rejects.toThrow(/Cannot reach node.*dropped/);
  });

  test('whose step fails shows its name, the step and the end of standard error, and never the output', async () => {
    const node = await sshServer((channel) => {
      channel.write('secret');
      channel.stderr.write(`first\n${'more\n'.repeat(30)}last\n`);
      channel.exit(3);
      channel.end();
    });
    const { message } = await fleetOf()
      .direct(node)
      .read('install', STEP)
      .catch((error) => error);
    expect(message).toMatch(/^node: the step "install" failed with exit status 3\.(\n {2}more){19}\n {2}last$/);
    expect(node.seen.commands).toHaveLength(1);
  });

  test('whose step never ends is given up', async () => {
    const host = fleetOf().direct(await sshServer(() => undefined));
    await expect(host.read('hang', STEP, { seconds: 0.05 })).rejects.toMatchObject({ code: 'timeout' });
  });

  test('that refuses the key says what to check', async () => {
    await expect(
      fleetOf({}, stranger)
        .direct(await sshServer())
        .connect(0),
    ).rejects.toMatchObject({
      code: 'host',
      hint: expect.stringContaining('ssh.authorizedKeys'),
    });
  });

  test('that hangs up behind a hop before the login, as one that shuts down does, is given up', async () => {
    const node = createServer((socket) => socket.resume().end('SSH-2.0-leaving\r\n')).listen(0, LOOPBACK);
    await once(node, 'listening');
    onTestFinished(() => void node.close());
    const { port, hostKeys } = await sshServer(undefined, node.address().port);
    const fleet = fleetOf({ bastion: { address: LOOPBACK, port, hostKey: hostKeys[0] } });
    const host = fleet.direct({ name: 'node', address: LOOPBACK, port: node.address().port, hostKeys });
    await expect(host.connect(0)).rejects.toThrow('the connection was closed');
  });

  test('behind a bastion is verified, as is the bastion, and known_hosts is only read', async () => {
    const node = await sshServer();
    const { port, hostKeys, seen } = await sshServer(undefined, node.port);
    const known = `[${LOOPBACK}]:${port} ${hostKeys[0]}\n`;
    const ssh = { bastion: { address: LOOPBACK, port }, knownHostsFile: scratchFile(known) };
    expect(await fleetOf(ssh).direct(node).read('step', STEP)).toBe('answer');
    expect([seen.logins > 0, seen.commands, readFileSync(ssh.knownHostsFile, 'utf8')]).toEqual([true, [], known]);
    await expect(
      fleetOf(ssh)
        .direct({ ...node, hostKeys })
        .connect(),
    ).rejects.toThrow('host key of node');
    const wrong = { bastion: { ...ssh.bastion, hostKey: stranger.publicKey } };
    await expect(fleetOf(wrong).direct(node).connect()).rejects.toThrow('host key of the bastion');
    await expect(fleetOf({ bastion: ssh.bastion }).direct(node).connect()).rejects.toThrow('is not known');
  });
});

describe('known_hosts', () => {
  const salt = Buffer.alloc(20, 7);
  const hashed = `|1|${salt.toString('base64')}|${createHmac('sha1', salt).update('hidden.test').digest('base64')}`;
  const lines = [
    'a.test,192.0.2.1 ssh-ed25519 PLAIN a comment',
    '# a.test ssh-ed25519 COMMENTED',
    '',
    '  [a.test]:2222\tssh-ed25519  PORT',
    '*.pool.test,!bad.pool.test ssh-rsa POOL',
    'node?.test ssh-ed25519 ONE',
    `${hashed} ssh-ed25519 HASHED`,
    'a.test ssh-ed25519 STOLEN',
    '@revoked * ssh-ed25519 STOLEN',
    '@cert-authority * ssh-ed25519 AUTHORITY',
    'a.test ssh-ed25519',
    '(a+[ ssh-ed25519 ODD',
  ];

  test.each([
    ['A.test', 22, 'PLAIN'],
    ['192.0.2.1', 22, 'PLAIN'],
    ['192.0.2.10', 22, ''],
    ['aXtest', 22, ''],
    ['a.test', 2222, 'PORT'],
    ['good.pool.test', 22, 'POOL'],
    ['bad.pool.test', 22, ''],
    ['node1.test', 22, 'ONE'],
    ['node10.test', 22, ''],
    ['hidden.test', 22, 'HASHED'],
  ])('gives %s port %i the keys "%s", also with a byte order mark and CRLF', async (address, port, wanted) => {
    for (const content of [lines.join('\n'), `\ufeff${lines.join('\r\n')}\r\n`]) {
      expect((await knownHostKeys(scratchFile(content), address, port)).map(keyData).join()).toBe(wanted);
    }
  });

  test('that cannot be read is an error, not an empty list', async () => {
    await expect(knownHostKeys(join(scratchFolder(), 'none'), 'a.test', 22)).rejects.toThrow('ssh.knownHostsFile');
  });
});

describe("the operator's key", () => {
  const identity = (identityFile?: string, env = {}) => loadIdentity(specSchema.parse({ ssh: { identityFile } }), env);
  const locked = utils.generateKeyPairSync('ecdsa', { bits: 256, passphrase: 'x', cipher: 'aes256-ctr', rounds: 1 });

  async function agentWith(publicKey: string) {
    const server = createServer((socket) => {
      const agent = new AgentProtocol(false);
      agent.on('identities', (request) => agent.getIdentitiesReply(request, [utils.parseKey(publicKey)]));
      socket.pipe(agent).pipe(socket);
    });
    const path = join(scratchFolder(), 'agent');
    await once(server.listen(path), 'listening');
    onTestFinished(() => void server.close());
    return path;
  }

  test.each([
    ['as ssh-keygen writes it', operator.privateKey],
    ['with CRLF', operator.privateKey.replaceAll('\n', '\r\n')],
    ['with a byte order mark', `\ufeff${operator.privateKey}`],
    ['without its last line break', operator.privateKey.trimEnd()],
  ])('is read %s', async (_, content) => {
    expect((await identity(scratchFile(content))).publicKeys).toEqual([operator.publicKey]);
  });

  test('is read in the PEM form that Nova gives out', async () => {
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
    const path = scratchFile(privateKey.export({ type: 'pkcs1', format: 'pem' }));
    expect((await identity(path)).publicKeys).toEqual([expect.stringMatching(/^ssh-rsa /)]);
  });

  test('with a passphrase works through the agent, and otherwise says so', async () => {
    const path = scratchFile(locked.private);
    writeFileSync(`${path}.pub`, locked.public);
    await expect(identity(path)).rejects.toMatchObject({ code: 'input', hint: expect.stringContaining('ssh-add') });
    const agent = await agentWith(locked.public);
    expect(await identity(path, { SSH_AUTH_SOCK: agent })).toMatchObject({ agent, publicKeys: [locked.public.trim()] });
  });

  test("is by default the agent's, then those of ~/.ssh that can be used", async () => {
    const HOME = scratchFolder();
    await expect(identity(undefined, { HOME })).rejects.toThrow('No SSH key was found');
    await expect(identity(join(HOME, 'none'))).rejects.toThrow('Cannot read ssh.identityFile');
    mkdirSync(join(HOME, '.ssh'));
    writeFileSync(join(HOME, '.ssh/id_ed25519'), operator.privateKey);
    writeFileSync(join(HOME, '.ssh/id_ecdsa'), locked.private);
    const keysWith = async (SSH_AUTH_SOCK) => (await identity(undefined, { HOME, SSH_AUTH_SOCK })).publicKeys;
    expect(await keysWith(join(HOME, 'gone'))).toEqual([operator.publicKey]);
    expect(await keysWith(await agentWith(stranger.publicKey))).toEqual([stranger.publicKey, operator.publicKey]);
  });
});
