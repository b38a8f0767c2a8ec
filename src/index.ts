// The library. All that is exported here is promised to keep working.

export type { StoredBackup } from './backups/names.js';
export { type LoadedSpec, loadSpec, parseSpec } from './config/load.js';
export { type ErrorCode, OverkubeError, type Position, type Problem } from './core/errors.js';
export type { OverkubeEvent, Warning } from './core/events.js';
export { parseCloudConfig } from './export/cloud-config.js';
export type { LogName } from './model/log-names.js';
export type { Change, FieldChange, Loss, Plan, Target, Usage } from './model/plan/change.js';
export { type Group, type GroupInput, resourceGroup } from './model/resource-group.js';
export { adopt } from './operations/adopt.js';
export { apply } from './operations/apply.js';
export { backup, listBackups } from './operations/backup.js';
export { certificates, renewCertificates } from './operations/certs.js';
export { rotateCredential } from './operations/credential.js';
export { destroy } from './operations/destroy.js';
export { buildImage } from './operations/image.js';
export { listClusters } from './operations/inspect/list.js';
export { type FollowOptions, followLogs, type LogOptions, logs } from './operations/inspect/logs.js';
export {
  type RenderOptions,
  renderAddons,
  renderCloudConfig,
  renderConfig,
  renderDownloads,
  renderFlags,
  renderHeat,
  renderInventory,
  renderNodes,
  renderTopology,
  renderVirtlet,
} from './operations/inspect/render.js';
export { status } from './operations/inspect/status.js';
export { kubeconfig } from './operations/kubeconfig.js';
export { rebootNode, removeNode, replaceNode } from './operations/nodes.js';
export { plan, savePlan } from './operations/plan.js';
export { restore } from './operations/restore.js';
export { rotateCertificates } from './operations/rotate.js';
export { shell } from './operations/shell.js';
export type {
  AgentStatus,
  ApplyOptions,
  BackupStatus,
  Certificate,
  ClusterSummary,
  DestroyOptions,
  EtcdStatus,
  Finding,
  ImageOptions,
  KubeconfigOptions,
  LastRun,
  NodeLogs,
  NodeOptions,
  NodeOutcome,
  NodeStatus,
  Options,
  Outcome,
  PlanOptions,
  RebootOptions,
  RestoreOptions,
  SavedPlan,
  ShellOptions,
  SpecEdit,
  Status,
  Unknown,
} from './operations/types.js';
export { unlock } from './operations/unlock.js';
export type { SpecInput } from './spec/input.js';
export type { Spec } from './spec/schema.js';
