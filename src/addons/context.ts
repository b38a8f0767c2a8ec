import type { Cloud } from '../clients/openstack/cloud.js';
import type { CloudSettings } from '../clients/openstack/settings.js';
import type { Transport } from '../clients/openstack/transport.js';
import type { Run } from '../core/run.js';
import type { AnnotationEdits, Capabilities, ClusterRecord, Foundation, Machine } from '../model/state.js';
import type { Controllers } from '../node/access/controllers.js';
import type { Fleet } from '../node/access/fleet.js';
import type { SpecWith } from '../spec/schema.js';

export interface CredentialContext {
  run: Run;
  spec: SpecWith<'name'>;
  /** The operator's connection and settings. They may be absent when the provider is off. */
  cloud: Cloud | undefined;
  settings: CloudSettings | undefined;
  transport?: Transport | undefined;
  record: ClusterRecord | undefined;
  capabilities?: Capabilities | undefined;
  foundation?: Foundation | undefined;
}

export interface AddonContext extends CredentialContext {
  spec: SpecWith<'name' | 'kubernetes'>;
  machines?: Machine[] | undefined;
  /** To download a manifest or render a chart that changed. Without them, what leaves one goes in the next plan. */
  controllers?: Pick<Controllers, 'pick'> | undefined;
  /** Trust neither the record nor the cluster, and apply everything, as after a restore. */
  force?: boolean | undefined;
}

export interface AddonWork extends AddonContext {
  record: ClusterRecord;
  foundation: Foundation;
  controllers: Pick<Controllers, 'pick' | 'healthy' | 'kubernetes'>;
  fleet: Fleet;
  writer: {
    readonly machines: ReadonlyMap<string, Machine>;
    annotate(machine: Machine, edits: AnnotationEdits): Promise<void>;
  };
  /** Sets and removes entries of the record, also in `record`. */
  annotateCluster(edits: AnnotationEdits): Promise<void>;
}
