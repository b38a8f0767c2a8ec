import { CLUSTER_COMMANDS } from './catalog-cluster.js';
import { FILE_COMMANDS } from './catalog-files.js';
import type { Definition } from './definition.js';

export const COMMANDS: Definition[] = [...CLUSTER_COMMANDS, ...FILE_COMMANDS];
