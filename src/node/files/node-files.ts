// Every file that overkube keeps on a running node, by what must restart when it changes.
import {
  hasOwnReserves,
  type MachineSize,
  reservesFor,
  withGracefulShutdown,
  withHardening,
} from '../../model/kubernetes/kubelet-defaults.js';
import type { Foundation, Member } from '../../model/state.js';
import type { SpecWith } from '../../spec/schema.js';
import { scriptText } from '../access/script.js';
import {
  CONTAINERD_DROP_IN,
  FIREWALL_RULES,
  FIREWALL_UNIT,
  KUBELET_DROP_INS,
  KUBELET_UNIT,
  MODULES,
  PROXY_FILE,
  REGISTRY_FOLDER,
  renderAptSources,
  renderBackupService,
  renderBackupTimer,
  renderDailyService,
  renderDailyTimer,
  renderKubeletSettings,
  renderProxyEnvironment,
  renderRegistryMirror,
  renderResolver,
  renderSysctls,
  SSHD_SETTINGS,
} from './system.js';

const UNITS = '/etc/systemd/system';
const BACKUP_PROGRAM = '/usr/local/sbin/overkube-backup';

export interface DesiredNode {
  spec: SpecWith<'name' | 'kubernetes'>;
  member: Member;
  foundation: Foundation;
}

export interface NodeFile {
  path: string;
  /** Without content, the file must not exist. */
  content: string | undefined;
  /** `600` is for what may hold a secret. */
  mode?: '400' | '600' | '644' | '755';
  /** What must be loaded or restarted when it changes. */
  tags?: ('units' | 'kernel' | 'firewall' | 'resolver' | 'sshd' | 'containerd' | 'kubelet')[];
}

/** The arguments of the scripts' `put_files`. */
export function fileWords(files: NodeFile[]): string[] {
  return files.flatMap(({ path, content, mode = '644', tags = [] }) => [
    path,
    content === undefined ? 'absent' : mode,
    tags.join(' '),
    Buffer.from(content ?? '').toString('base64'),
  ]);
}

function dailyFiles(name: string, text: string, description: string): NodeFile[] {
  const program = `/usr/local/sbin/overkube-${name}`;
  return [
    { path: program, content: text, mode: '755' },
    { path: `${UNITS}/overkube-${name}.service`, content: renderDailyService(description, program), tags: ['units'] },
    { path: `${UNITS}/overkube-${name}.timer`, content: renderDailyTimer(description), tags: ['units'] },
  ];
}

export function backupProgram(): NodeFile {
  return { path: BACKUP_PROGRAM, content: scriptText('backup/program'), mode: '755' };
}

function timerFiles({ spec }: DesiredNode): NodeFile[] {
  return [
    backupProgram(),
    { path: `${UNITS}/overkube-backup.service`, content: renderBackupService(spec, BACKUP_PROGRAM), tags: ['units'] },
    { path: `${UNITS}/overkube-backup.timer`, content: renderBackupTimer(spec), tags: ['units'] },
    ...dailyFiles(
      'renew',
      scriptText('certificates/program'),
      "Renew the control plane's certificates if they are due",
    ),
    ...dailyFiles('defragment', scriptText('etcd/defragment-program'), "Defragment etcd's database if that is due"),
  ];
}

export function systemFiles(node: DesiredNode, system: { distribution: string; codename: string }): NodeFile[] {
  const { spec, member } = node;
  const aptSources = renderAptSources(spec, system.distribution, system.codename);
  return [
    { path: '/etc/modules-load.d/overkube.conf', content: MODULES, tags: ['kernel'] },
    { path: '/etc/sysctl.d/90-overkube.conf', content: renderSysctls(spec), tags: ['kernel'] },
    { path: '/etc/overkube/firewall.nft', content: FIREWALL_RULES, tags: ['firewall'] },
    { path: `${UNITS}/overkube-firewall.service`, content: FIREWALL_UNIT, tags: ['units'] },
    { path: '/etc/systemd/resolved.conf.d/overkube.conf', content: renderResolver(spec), tags: ['resolver'] },
    // sshd takes the first value that it reads.
    { path: '/etc/ssh/sshd_config.d/00-overkube.conf', content: SSHD_SETTINGS, tags: ['sshd'] },
    { path: '/etc/overkube/apt.sources', content: aptSources, mode: '600' },
    ...(member.role.controlPlane ? timerFiles(node) : []),
  ];
}

/** Without containerd's configuration and unit, which the node completes. It reads the mirrors anew at each pull. */
export function runtimeFiles({ spec, foundation }: DesiredNode): NodeFile[] {
  const direct = [foundation.endpoint.address, foundation.cidr ?? [], foundation.ipv6?.cidr ?? []].flat();
  return [
    { path: `${UNITS}/containerd.service.d/overkube.conf`, content: CONTAINERD_DROP_IN, tags: ['units', 'containerd'] },
    { path: PROXY_FILE, content: renderProxyEnvironment(spec, direct), mode: '600', tags: ['containerd'] },
    ...Object.entries(spec.mirrors.registries).flatMap(([name, mirror]): NodeFile[] => [
      { path: `${REGISTRY_FOLDER}/${name}/.overkube`, content: '' },
      { path: `${REGISTRY_FOLDER}/${name}/hosts.toml`, content: renderRegistryMirror(mirror), mode: '600' },
    ]),
  ];
}

const RESERVES = `${KUBELET_DROP_INS}/20-reserves.conf`;

/** It depends on the machine, and is written only to one that runs no pods. */
export function reservesFile({ role }: Member, size: MachineSize): NodeFile {
  const content = hasOwnReserves(role.kubelet) ? undefined : renderKubeletSettings(reservesFor(size));
  return { path: RESERVES, content, tags: ['kubelet'] };
}

export function renderRoleSettings({ podSecurity }: DesiredNode['spec'], { role }: Member): string {
  return renderKubeletSettings(withHardening(withGracefulShutdown(role.kubelet), podSecurity));
}

export function kubeletFiles({ spec, member }: DesiredNode): NodeFile[] {
  const { kubelet } = member.role;
  return [
    { path: `${UNITS}/kubelet.service`, content: KUBELET_UNIT, mode: '400', tags: ['units', 'kubelet'] },
    {
      path: `${KUBELET_DROP_INS}/50-overkube.conf`,
      content: renderRoleSettings(spec, member),
      // Settings such as staticPodURLHeader hold secrets.
      mode: Object.keys(kubelet).length > 0 ? '600' : '400',
      tags: ['kubelet'],
    },
    ...(hasOwnReserves(kubelet) ? [{ path: RESERVES, content: undefined, tags: ['kubelet'] } satisfies NodeFile] : []),
  ];
}

/** Nothing where the file names no keys: the node then keeps those that it has. */
export function renderAuthorizedKeys({ spec }: DesiredNode): string | undefined {
  return spec.ssh.authorizedKeys && `${spec.ssh.authorizedKeys.join('\n')}\n`;
}
