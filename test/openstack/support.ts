import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { z } from 'zod';
import { loadCloudSettings } from '../../src/openstack/settings.js';
import { specSchema } from '../../src/spec/schema.js';

export const raw = z.any();

export function directoryWith(files = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'overkube-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
  }
  return directory;
}

export const settingsOf = (env, spec = {}) => loadCloudSettings(specSchema.parse(spec), env);

export const listNetworks = (cloud) => cloud.network.list(['networks'], 'networks', raw);

export const addNetwork = (cloud, fields = {}) => cloud.network.post(['networks'], { network: fields }, raw);

export const logins = (fake) => fake.log.filter(({ path }) => path === 'auth/tokens');

/** A hook that gives these faults to the next requests, in order. */
export const inTurn =
  (...faults) =>
  () =>
    faults.shift();

export const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error('It did not fail.')),
    (error) => error,
  );
