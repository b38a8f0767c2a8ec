// The program of the agent's pod. With the argument `job` it is the child that does one job. Its log is lines of JSON.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { GRPC_PORT } from '../addons/agent/tls.js';
import { METRICS_PORT } from '../addons/agent/workload.js';
import { jobsInChildren, type Word } from '../agent/child.js';
import { connectFromPod } from '../clients/kubernetes/credentials.js';
import type { OverkubeEvent } from '../core/events.js';
import { Run, type RunOptions } from '../core/run.js';
import type { Job } from '../operations/agent/job.js';

async function child(options: RunOptions): Promise<void> {
  const say = (word: Word): Promise<unknown> => new Promise((resolve) => process.send?.(word, resolve));
  const [[job], { doJob }] = await Promise.all([
    once(process, 'message') as Promise<[Job]>,
    import('../operations/agent/job.js'),
  ]);
  await say({ report: await doJob(job, options, () => void say({ began: true })) });
}

async function parent(options: RunOptions, program: string): Promise<void> {
  const run = new Run(options);
  const { Agent } = await import('../agent/agent.js');
  const agent = new Agent(run, {
    api: connectFromPod(run, run.env.SERVICE_ACCOUNT_FOLDER).api,
    ...jobsInChildren(run, program),
    pod: run.env.POD_NAME,
    node: run.env.NODE_NAME,
  });
  const { registry } = agent.reporter;
  createServer(async ({ url }, response) => {
    if (url === '/metrics') response.setHeader('content-type', registry.contentType).end(await registry.metrics());
    else response.writeHead(url === '/healthz' ? 200 : 404).end();
  }).listen(METRICS_PORT);
  if (run.env.TLS_FOLDER) {
    const { serveProvider } = await import('../agent/scaling/server.js');
    const read = (name: string): Buffer => readFileSync(`${run.env.TLS_FOLDER}/${name}`);
    await serveProvider(agent, `0.0.0.0:${GRPC_PORT}`, {
      cert: read('tls.crt'),
      key: read('tls.key'),
      peer: read('peer.crt'),
    });
  }
  await agent.live();
}

function log(event: OverkubeEvent): void {
  if (event.type !== 'debug') process.stdout.write(`${JSON.stringify({ ...event, time: new Date(event.time) })}\n`);
}

const interrupt = new AbortController();
// A child whose parent has died stops too, and releases the lock.
for (const cause of ['SIGTERM', 'SIGINT', 'disconnect']) process.on(cause, () => interrupt.abort());
const [, program = '', mode] = process.argv;
const options = { signal: interrupt.signal, onEvent: log };
void (mode === 'job' ? child(options) : parent(options, program)).then(() => process.exit(0));
