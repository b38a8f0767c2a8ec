// The two ways to log in: a kubeconfig's client certificate, and a pod's service account.
import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { messageOf, OverkubeError } from '../../core/errors.js';
import type { Run } from '../../core/run.js';
import { Kubernetes } from './client.js';
import { Http2Transport, secure, type TlsCredentials } from './http2.js';
import type { ApiTransport } from './transport.js';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
/** Without probes, a request whose controller dies under it would sit out its whole time limit. */
const KEEP_ALIVE = { keepAlive: true, keepAliveInitialDelay: 5000 };

const pem = z.base64().transform((data) => Buffer.from(data, 'base64').toString());
const cluster = z.object({ cluster: z.object({ 'certificate-authority-data': pem }) });
const user = z.object({ user: z.object({ 'client-certificate-data': pem, 'client-key-data': pem }) });
const kubeconfigSchema = z.object({ clusters: z.tuple([cluster], z.unknown()), users: z.tuple([user], z.unknown()) });

/** Of a kubeconfig as kubeadm writes it. The error leaves the text out, since it holds a key. */
export function credentialsOf(kubeconfig: string, source: string): Required<TlsCredentials> {
  const { data } = kubeconfigSchema.safeParse(parseDocument(kubeconfig).toJS());
  if (!data) throw new OverkubeError('host', `${source} holds no authority, client certificate and key.`);
  const [[{ cluster }], [{ user }]] = [data.clusters, data.users];
  return {
    ca: cluster['certificate-authority-data'],
    cert: user['client-certificate-data'],
    key: user['client-key-data'],
  };
}

/** The API of the cluster that this process runs in. The connection is kept until `close`. */
export function connectFromPod(run: Run, folder: string = SERVICE_ACCOUNT): { api: Kubernetes; close(): void } {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = run.env;
  if (!host || !port) {
    throw new OverkubeError('input', 'KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set.', {
      hint: 'Run this in a pod.',
    });
  }
  const read = (name: string): Promise<string> =>
    readFile(join(folder, name), 'utf8').catch((error: unknown) => {
      throw new OverkubeError('input', `The pod's service account cannot be read: ${messageOf(error)}`);
    });
  const connection = new Http2Transport(async () => {
    const ca = await read('ca.crt');
    return secure(connect({ host, port: Number(port), noDelay: true, ...KEEP_ALIVE }), { ca });
  });
  const transport: ApiTransport = {
    async send(request, signal) {
      // Read each time, since the kubelet replaces it before it expires.
      const token = (await read('token')).trim();
      const headers = { ...request.headers, authorization: `Bearer ${token}` };
      return connection.send({ ...request, headers }, signal);
    },
  };
  return { api: new Kubernetes(run, transport, host), close: () => connection.close() };
}
