import { readCloudConfig } from '../render/cloud-config-read.js';
import { findKey } from '../spec/cloud-config-keys.js';
import { configPath, Layer } from './layer.js';
import type { Source } from './source.js';
import { treeOf } from './tree.js';

export function readCloudConfigFiles(sources: Source[]): Layer {
  const layer = new Layer();
  for (const { section, key, value, position } of sources.flatMap(({ text, file }) => readCloudConfig(text, file))) {
    layer.set(configPath(section, key), treeOf(value, { position, label: `[${section}] ${key}` }));
    if (findKey(section, key)?.only === 'in-tree') layer.isLegacy = true;
  }
  return layer;
}
