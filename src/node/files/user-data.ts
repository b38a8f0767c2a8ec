import { toYaml } from '../../core/yaml.js';
import type { Interface } from '../../model/network/ranges.js';
import { interfaceFile } from './networkd.js';

export interface Boot {
  hostname: string;
  user: string;
  authorizedKeys: string[];
  /** Good for the first contact only, since anything on the node can read user-data. */
  hostKey: { privateKey: string; publicKey: string };
  /** They are set up at boot, since a second default route could keep SSH from ever getting through. */
  interfaces?: Interface[];
}

export function renderUserData({ hostname, user, authorizedKeys, hostKey, interfaces = [] }: Boot): string {
  return `#cloud-config\n${toYaml({
    hostname,
    users: [
      {
        name: user,
        shell: '/bin/bash',
        sudo: 'ALL=(ALL) NOPASSWD:ALL',
        lock_passwd: true,
        ssh_authorized_keys: authorizedKeys,
      },
    ],
    disable_root: user !== 'root',
    ssh_pwauth: false,
    ssh_deletekeys: true,
    ssh_keys: { ed25519_private: hostKey.privateKey, ed25519_public: hostKey.publicKey },
    ...(interfaces.length > 0 && { write_files: interfaces.map(interfaceFile), runcmd: [['networkctl', 'reload']] }),
  })}`;
}
