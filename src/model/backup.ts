export const BACKUP_FORMAT = 1;

/** The files under kubeadm's `pki` that all controllers share. All others are made from them. */
export const SHARED_KEYS = [
  'ca.crt',
  'ca.key',
  'sa.pub',
  'sa.key',
  'front-proxy-ca.crt',
  'front-proxy-ca.key',
  'etcd/ca.crt',
  'etcd/ca.key',
  'encryption.yaml',
];
