// The settings of containerd that overkube's would replace.
import { isFields } from '../../core/json.js';
import { type Found, isKubesprays, type RunningHost } from './found.js';
import { beyond, leavesOf } from './settings.js';

/** By the end of its path: a setting of containerd's that changes nothing, or that overkube's own file has too. */
const KNOWN_RUNTIME_SETTINGS: [RegExp, RegExp][] = [
  [
    /^(version|imports|oom_score|debug\..*)$|\.opt\.path$|\.runc\.options\.SystemdCgroup$|\.discard_unpacked_layers$/,
    /^/,
  ],
  [/\.(sandbox_image|pinned_images\.sandbox)$/, /^(registry\.k8s\.io|k8s\.gcr\.io)\/pause:/],
  [/\.cni\.bin_dirs?$/, /^\/opt\/cni\/bin\/?$/],
  [/\.config_path$/, /^\/etc\/containerd\/certs\.d(:\/etc\/docker\/certs\.d)?$/],
];

/** What Kubespray writes out by default. docs/adopt.md says what changes. */
const KUBESPRAY_SETTINGS: [RegExp, RegExp][] = [
  [/\.image_pull_progress_timeout$/, /^5m$/],
  [/\.enable_unprivileged_(ports|icmp)$/, /^false$/],
  [/\.runc\.options\.BinaryName$/, /^(\/usr(\/local)?\/s?bin\/)?runc$/],
  [/\.runc\.base_runtime_spec$/, /^\/etc\/containerd\/cri-base\.json$/],
];

/** Kubespray's differs from containerd's own only in the limit of open files, which overkube raises. */
function baseSpecChanges({ baseSpec }: RunningHost['survey']): string[] {
  const isOpenFiles = (limit: unknown): boolean => isFields(limit) && limit.type === 'RLIMIT_NOFILE';
  return leavesOf(beyond(baseSpec?.config, baseSpec?.defaults))
    .filter(([path, value]) => !(path === 'process.rlimits' && Array.isArray(value) && value.every(isOpenFiles)))
    .map(([path]) => `${path} of cri-base.json`);
}

/** Values may be logins, so only the keys are named. */
export function runtimeFaults({ spec }: Found, { survey }: RunningHost): (string | false)[] {
  const { containerd } = survey;
  if (!containerd) return ['systemd runs no containerd'];
  const isMirrored = spec.mirrors.registries['registry.k8s.io'] !== undefined;
  const known = [...KNOWN_RUNTIME_SETTINGS, ...(isKubesprays(survey) ? KUBESPRAY_SETTINGS : [])];
  const defaults = new Map(leavesOf(containerd.defaults));
  const lost = leavesOf(beyond(containerd.config, containerd.defaults))
    .filter(([path, value]) => value !== false || defaults.has(path))
    .filter(([path, value]) => !known.some(([key, harmless]) => key.test(path) && harmless.test(String(value))))
    .map(([path]) => path.replace(/^plugins\.io\.containerd\./, ''))
    .filter((path) => !(isMirrored && /sandbox(_image)?$/.test(path)))
    .concat(baseSpecChanges(survey));
  const flags = [...containerd.flags.keys()].filter((name) => name !== 'log-level');
  return [
    lost.length > 0 && `containerd has settings that overkube's config.toml would lose: ${lost.join(', ')}`,
    flags.length > 0 && `containerd has the flags ${flags.map((name) => `--${name}`).join(', ')}, which would be lost`,
  ];
}
