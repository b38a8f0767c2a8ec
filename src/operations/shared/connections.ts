import { type Cloud, connect } from '../../clients/openstack/cloud.js';
import { type CloudSettings, loadCloudSettings } from '../../clients/openstack/settings.js';
import { requireSpec } from '../../config/require-spec.js';
import { OverkubeError } from '../../core/errors.js';
import { once } from '../../core/graph.js';
import { Run } from '../../core/run.js';
import { isAgent } from '../../model/agent/rules.js';
import { Fleet } from '../../node/access/fleet.js';
import { withoutLogin } from '../../node/system/download.js';
import { openStackProvider } from '../../providers/openstack/provider.js';
import { type Lock, Locked, type Provider } from '../../providers/provider.js';
import { staticProvider } from '../../providers/static/provider.js';
import { requireKeys, type Spec, type SpecWith } from '../../spec/schema.js';
import type { Options } from '../types.js';
import { notingRun } from './note-run.js';

const AGENT_RUN_SECONDS = 1800;

interface Login {
  cloud: Cloud;
  settings: CloudSettings;
}

/** The connections of one operation on one cluster. */
export interface Connections {
  run: Run;
  spec: SpecWith<'name'>;
  options: Options;
  provider: Provider;
  fleet: Fleet;
  login(): Promise<Login>;
}

/** Logs in when first asked, and closes the connections at the end. */
export async function withLogin<T>(
  spec: Spec,
  options: Options,
  work: (run: Run, login: Connections['login']) => Promise<T>,
): Promise<T> {
  requireSpec(spec);
  const run = new Run(options);
  let cloud: Cloud | undefined;
  const login = once(async () => {
    const settings = options.inside?.settings ?? (await loadCloudSettings(spec, run.env));
    cloud = await connect(run, settings, options.transport, options.inside?.session);
    return { cloud, settings };
  });
  try {
    return await work(run, login);
  } catch (error) {
    // Whatever broke off after the run was stopped, the stop is the cause.
    run.throwIfStopped();
    throw error;
  } finally {
    run.stop(new OverkubeError('interrupted', 'The run has ended.'));
    await cloud?.close();
  }
}

export async function withConnections<T>(
  file: Spec,
  options: Options,
  work: (connections: Connections) => Promise<T>,
): Promise<T> {
  const spec = requireKeys(file, 'name');
  return withLogin(spec, options, async (run, login) => {
    const fleet = new Fleet(run, spec, options.dial, options.inside);
    const cloud = async (): Promise<Cloud> => (await login()).cloud;
    try {
      const provider = spec.hosts
        ? staticProvider(run, spec, fleet, cloud)
        : openStackProvider(run, await cloud(), spec, withoutLogin((await login()).settings.authUrl));
      return await work({ run, spec, options, provider, fleet, login });
    } finally {
      fleet.close();
    }
  });
}

/** A person waits for the agent, whose runs are short, and for nobody else. */
export async function outwaitAgent({ run, provider }: Connections): Promise<void> {
  const wait = { what: "the cluster's agent to end its run", seconds: AGENT_RUN_SECONDS, everySeconds: 3 };
  run.emit({ type: 'note', code: 'agent-at-work', message: "The cluster's agent is at work. This run waits for it." });
  await run.task('wait-agent', 'wait for the agent', undefined, () =>
    run.until(wait, async () => !isAgent(await provider.lockHolder())),
  );
}

async function takeLock(connections: Connections): Promise<Lock> {
  for (let tries = 1; ; tries++) {
    try {
      return await connections.provider.lock();
    } catch (error) {
      if (!(error instanceof Locked && isAgent(error.holder)) || connections.options.inside || tries === 10)
        throw error;
      await outwaitAgent(connections);
    }
  }
}

export async function withLock<T>(connections: Connections, work: (lock: Lock) => Promise<T>): Promise<T> {
  const { run, options } = connections;
  const lock = await run.task('take-lock', 'take the lock', undefined, () => takeLock(connections));
  try {
    return await notingRun(run, lock, options.runName, () => work(lock));
  } finally {
    await lock
      .release()
      .catch(() =>
        run.warn('lock-not-released', 'The lock could not be released. It expires by itself within minutes.'),
      );
  }
}
