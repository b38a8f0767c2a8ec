// The autoscaler's provider over gRPC, for the one client whose certificate it trusts.
import { promisify } from 'node:util';
import { type handleUnaryCall, Server, ServerCredentials, status } from '@grpc/grpc-js';
import { ZodError } from 'zod';
import { hasCode, messageOf } from '../../core/errors.js';
import { CLOUD_PROVIDER, type Message } from './protocol.js';
import { type Desk, providerOf } from './provider.js';

export interface Certificates {
  cert: Buffer;
  key: Buffer;
  peer: Buffer;
}

function codeOf(error: unknown): status {
  if (error instanceof ZodError) return status.INVALID_ARGUMENT;
  if (hasCode(error, 'not-found')) return status.NOT_FOUND;
  return hasCode(error, 'refused') ? status.FAILED_PRECONDITION : status.UNAVAILABLE;
}

export async function serveProvider(
  desk: Desk,
  address: string,
  { cert, key, peer }: Certificates,
): Promise<{ port: number; close(): void }> {
  const handlers = Object.entries(providerOf(desk)).map(([call, answer]) => {
    const handle: handleUnaryCall<Message, Message> = ({ request }, reply) =>
      void answer(request).then(
        (response) => reply(null, response),
        (error: unknown) => reply({ code: codeOf(error), details: messageOf(error) }),
      );
    return [call, handle];
  });
  const server = new Server({ 'grpc.enable_channelz': 0 });
  server.addService(CLOUD_PROVIDER, Object.fromEntries(handlers));
  const credentials = ServerCredentials.createSsl(peer, [{ cert_chain: cert, private_key: key }], true);
  const port = await promisify(server.bindAsync.bind(server))(address, credentials);
  return { port, close: () => server.forceShutdown() };
}
