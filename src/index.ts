// The library. All that is exported here is promised to keep working.
export { type ErrorCode, OverkubeError, type Position, type Problem } from './core/errors.js';
export type { OverkubeEvent } from './core/events.js';
export { loadSpec, parseSpec } from './input/load.js';
export { apply } from './lifecycle/apply.js';
export { backup } from './lifecycle/backup.js';
export { certificates, renewCertificates } from './lifecycle/certs.js';
export { rotateCredential } from './lifecycle/credential.js';
export { destroy } from './lifecycle/destroy.js';
export { kubeconfig } from './lifecycle/kubeconfig.js';
export { listClusters } from './lifecycle/list.js';
export { logs } from './lifecycle/logs.js';
export { plan } from './lifecycle/plan.js';
export { restore } from './lifecycle/restore.js';
export { shell } from './lifecycle/shell.js';
export { status } from './lifecycle/status.js';
export type {
  ApplyOptions,
  Certificate,
  ClusterSummary,
  DestroyOptions,
  Finding,
  KubeconfigOptions,
  NodeLogs,
  NodeStatus,
  Options,
  Outcome,
  PlanOptions,
  RestoreOptions,
  ShellOptions,
  Status,
} from './lifecycle/types.js';
export { unlock } from './lifecycle/unlock.js';
export type { Change, FieldChange, Plan, Usage } from './model/change.js';
export { type Group, type GroupInput, resourceGroup } from './model/resource-group.js';
export { parseCloudConfig } from './render/cloud-config.js';
export type { Spec } from './spec/schema.js';
