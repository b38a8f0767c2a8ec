// The autoscaler's side of `externalgrpc`, through a forwarded port and with the autoscaler's certificate.
import assert from 'node:assert/strict';
import { Client, credentials, Metadata } from '@grpc/grpc-js';
import { type Call, CLOUD_PROVIDER, type Message } from '../../../src/agent/scaling/protocol.js';
import { atEnd, type Cluster, freePort, start, until } from '../support/index.js';
import { agentPod } from './witness.js';

const SERVER_NAME = 'overkube-agent.kube-system.svc';
const CALL_SECONDS = 5;

export interface Instance {
  id: string;
  status: { state: number; failure: { code: string; message: string; errorClass: number } | null };
}

export class Autoscaler {
  calls = 0;
  slowestSeconds = 0;

  private constructor(private readonly client: Client) {}

  /** `secret` holds the certificate that it shows. */
  static async connect(cluster: Cluster, secret: string | null = 'cluster-autoscaler-tls'): Promise<Autoscaler> {
    const filesOf = async (name: string): Promise<(file: string) => Buffer> => {
      const { data } = await cluster.get<{ data: Record<string, string> }>('secret', name, '-n', 'kube-system');
      return (file) => Buffer.from(data[file] ?? '', 'base64');
    };
    const [{ metadata }, port] = [await agentPod(cluster), await freePort()];
    const [trusted, own] = [await filesOf('cluster-autoscaler-tls'), secret && (await filesOf(secret))];
    const forward = [
      '--kubeconfig',
      cluster.kubeconfig,
      '-n',
      'kube-system',
      'port-forward',
      metadata.name,
      `${port}:8086`,
    ];
    await start('kubectl', forward, { seconds: 3600 }).line(/Forwarding/);
    const tls = own
      ? credentials.createSsl(trusted('peer.crt'), own('tls.key'), own('tls.crt'))
      : credentials.createSsl(trusted('peer.crt'));
    const client = new Client(`127.0.0.1:${port}`, tls, { 'grpc.ssl_target_name_override': SERVER_NAME });
    atEnd(() => client.close());
    return new Autoscaler(client);
  }

  /** Fails unless it is answered in the autoscaler's own time. */
  call<T = Message>(name: Call, request: Message = {}): Promise<T> {
    const { path, requestSerialize, responseDeserialize } = CLOUD_PROVIDER[name];
    const [began, options] = [performance.now(), { deadline: Date.now() + CALL_SECONDS * 1000 }];
    return new Promise((resolve, reject) => {
      this.client.makeUnaryRequest(
        path,
        requestSerialize,
        responseDeserialize,
        request,
        new Metadata(),
        options,
        (error, reply) => {
          this.calls++;
          this.slowestSeconds = Math.max(this.slowestSeconds, (performance.now() - began) / 1000);
          return error ? reject(error) : resolve(reply as T);
        },
      );
    });
  }

  async untilServed(): Promise<this> {
    await until('the agent to have seen the cloud', () => this.call('Refresh'));
    return this;
  }

  async size(id: string): Promise<number> {
    return (await this.call<{ size: number }>('NodeGroupTargetSize', { id })).size;
  }

  async instances(id: string): Promise<Instance[]> {
    await this.call('Refresh');
    return (await this.call<{ instances: Instance[] }>('NodeGroupNodes', { id })).instances;
  }

  async delete(id: string, instances: Instance[]): Promise<void> {
    assert.ok(instances.length > 0);
    await this.call('NodeGroupDeleteNodes', {
      id,
      nodes: instances.map((one) => ({ providerId: one.id, name: one.id })),
    });
  }

  assertPrompt(): string {
    assert.ok(this.slowestSeconds < CALL_SECONDS, `a call took ${this.slowestSeconds} s`);
    return `${this.calls} calls, the slowest answered in ${this.slowestSeconds.toFixed(2)} s`;
  }
}
