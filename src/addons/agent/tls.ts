// The agent and the autoscaler each trust the other's certificate and no authority.
import { z } from 'zod';
import type { Kubernetes } from '../../clients/kubernetes/client.js';
import type { Address } from '../../clients/kubernetes/paths.js';
import { toYaml } from '../../core/yaml.js';
import { AGENT_NAME } from '../../model/agent/rules.js';
import { makeCertificate } from '../../node/kubernetes/serving.js';
import { SYSTEM } from '../built-in/objects.js';
import { fill, secretAt } from '../built-in/shells.js';
import type { AddonWork } from '../context.js';

export const GRPC_PORT = 8086;
export const TLS_FOLDER = '/tls';
export const SERVER_TLS = secretAt(`${AGENT_NAME}-tls`);
export const CLIENT_TLS = secretAt('cluster-autoscaler-tls');
const SERVER_NAME = `${AGENT_NAME}.${SYSTEM}.svc`;

type Pair = Awaited<ReturnType<typeof makeCertificate>>;

async function pairIn(api: Kubernetes, address: Address): Promise<Pair | undefined> {
  const schema = z.object({
    data: z.object({ 'tls.crt': z.string(), 'tls.key': z.string() }).optional().catch(undefined),
  });
  const data = (await api.get(address, schema))?.data;
  return data && { certificate: atob(data['tls.crt']), key: atob(data['tls.key']) };
}

/** Keeps the pairs that are there. */
export async function certifyPeers({ controllers }: AddonWork, api: Kubernetes): Promise<void> {
  const pairOf = async (address: Address, name: string): Promise<Pair> =>
    (await pairIn(api, address)) ?? makeCertificate(await controllers.healthy(), name);
  const [server, client] = [await pairOf(SERVER_TLS, SERVER_NAME), await pairOf(CLIENT_TLS, 'cluster-autoscaler')];
  const files = (own: Pair, peer: Pair): Record<string, string> => ({
    'tls.crt': own.certificate,
    'tls.key': own.key,
    'peer.crt': peer.certificate,
  });
  const config = {
    address: `${SERVER_NAME}:${GRPC_PORT}`,
    key: `${TLS_FOLDER}/tls.key`,
    cert: `${TLS_FOLDER}/tls.crt`,
    cacert: `${TLS_FOLDER}/peer.crt`,
  };
  await fill(api, SERVER_TLS, files(server, client));
  await fill(api, CLIENT_TLS, { ...files(client, server), 'provider.yaml': toYaml(config) });
}
