// The checks that hold the fake cloud to OpenStack's behaviour, run against the real one.

import { Client } from 'undici';
import { loadCloudSettings } from '../../src/clients/openstack/settings.js';
import { Run } from '../../src/core/run.js';
import { specSchema } from '../../src/spec/schema.js';
import { CONTRACT } from '../../test/contract/suite.js';
import { World } from '../../test/contract/world.js';
import { catalog, check, scenario } from './support/index.js';

/** More than Heat keeps open for a stack of 50 servers. */
const IDLE_CONNECTIONS = 200;

/** A service that stops accepting would stall whichever contender of a benchmark comes next. */
async function answersBesideIdleConnections(origin: string): Promise<void> {
  const options = { keepAliveTimeout: 120_000, headersTimeout: 30_000 };
  const clients = Array.from({ length: IDLE_CONNECTIONS + 1 }, () => new Client(origin, options));
  try {
    for (const client of clients) await (await client.request({ method: 'GET', path: '/' })).body.dump();
  } finally {
    await Promise.all(clients.map((client) => client.destroy()));
  }
}

await scenario('contract', async () => {
  const settings = await loadCloudSettings(specSchema.parse({}), process.env);
  for (const [title, body] of Object.entries(CONTRACT)) await check(title, () => World.run(body, new Run(), settings));

  for (const { Name, Endpoints } of await catalog()) {
    const { origin } = new URL(Endpoints[0]?.url ?? '');
    await check(`${Name} answers beside ${IDLE_CONNECTIONS} idle connections`, () =>
      answersBesideIdleConnections(origin),
    );
  }
});
