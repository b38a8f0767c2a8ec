import { expect, test } from 'vitest';
import { announceApi } from '../../../src/node/adoption/objects.js';

const SHARED = 'https://192.0.2.10:6443';
const kubeconfig = (server) => `clusters:\n- cluster:\n    server: ${server}\n  name: default\n`;

function apiWith(ofClusterInfo, ofKubeProxy) {
  const maps = {
    'cluster-info': { metadata: {}, data: { kubeconfig: kubeconfig(ofClusterInfo) } },
    'kube-proxy': { metadata: {}, data: { 'kubeconfig.conf': kubeconfig(ofKubeProxy) } },
  };
  const api = {
    maps,
    patched: [],
    get: async ({ name }, schema) => schema.parse(maps[name]),
    async patch({ resource, name }, patch) {
      if (resource === api.failing) throw new Error('cut off');
      api.patched.push(`${resource}/${name}`);
      if (resource === 'configmaps') Object.assign(maps[name], patch);
    },
  };
  return api;
}

test('a cluster whose nodes share an address already is left alone', async () => {
  const api = apiWith(SHARED, SHARED);
  expect(await announceApi(api, SHARED)).toBe(false);
  expect(api.patched).toEqual([]);
});

test('kube-proxy restarts with the shared address, even if the run was cut off after its settings changed', async () => {
  const api = Object.assign(apiWith('https://192.0.2.11:6443', 'https://127.0.0.1:6443'), { failing: 'daemonsets' });
  await expect(announceApi(api, SHARED)).rejects.toThrow('cut off');
  api.failing = undefined;
  expect(await announceApi(api, SHARED)).toBe(true);
  expect(api.patched).toEqual(['configmaps/cluster-info', 'configmaps/kube-proxy', 'daemonsets/kube-proxy']);
  expect(Object.values(api.maps).flatMap(({ data }) => Object.values(data))).toEqual(Array(2).fill(kubeconfig(SHARED)));
});
