// A running control plane in kubeadm's terms, so that what Kubespray only spells otherwise counts as no difference.
import type { Component, Flags, HostSurvey, StaticPod } from '../../node/adoption/survey.js';
import { PKI } from '../../node/files/kubeadm.js';
import type { RunningHost } from './found.js';
import { beyond } from './settings.js';

export const VOLUME_PLUGINS = /^\/usr\/libexec\/kubernetes\/kubelet-plugins\/volume\/exec\/?$/;

/** What each program does without the flag, in every version that can be adopted. */
const DEFAULTS: Record<Component, Record<string, string | RegExp>> = {
  'kube-apiserver': {
    'anonymous-auth': 'true',
    'bind-address': /^(::|0\.0\.0\.0)$/,
    'default-not-ready-toleration-seconds': '300',
    'default-unreachable-toleration-seconds': '300',
    'enable-aggregator-routing': 'false',
    'endpoint-reconciler-type': 'lease',
    'etcd-compaction-interval': '5m0s',
    'event-ttl': '1h0m0s',
    'request-timeout': '1m0s',
    'service-account-lookup': 'true',
    'service-node-port-range': '30000-32767',
    'storage-backend': 'etcd3',
  },
  'kube-controller-manager': {
    'flex-volume-plugin-dir': VOLUME_PLUGINS,
    'leader-elect-lease-duration': '15s',
    'leader-elect-renew-deadline': '10s',
    'node-cidr-mask-size-ipv4': '24',
    'node-monitor-period': '5s',
    'terminated-pod-gc-threshold': '12500',
  },
  'kube-scheduler': {},
  etcd: {
    'log-level': 'info',
    'max-request-bytes': '1572864',
    'max-snapshots': '5',
    'max-wals': '5',
    metrics: 'basic',
    'quota-backend-bytes': '2147483648',
  },
};

const SCHEDULER_DEFAULTS = {
  apiVersion: 'kubescheduler.config.k8s.io/v1',
  kind: 'KubeSchedulerConfiguration',
  clientConnection: { kubeconfig: '/etc/kubernetes/scheduler.conf' },
  leaderElection: { leaseDuration: '15s', renewDeadline: '10s' },
};

/** The static pod gets certificates of the same authority, and kubeadm's own for the rest. Kubernetes has no use for v2. */
const OF_THE_SERVICE =
  /^(name|(peer-)?(cert|key|trusted-ca)-file|initial-cluster-token|proxy|enable-v2|experimental-(initial-corrupt-check|watch-progress-notify-interval))$/;
const TO_THE_SERVICE = /^etcd-(servers|cafile|certfile|keyfile)$/;

function isDefault(component: Component, name: string, [value = '', ...more]: string[]): boolean {
  const known = DEFAULTS[component][name];
  return more.length === 0 && (known instanceof RegExp ? known.test(value) : known === value);
}

function isReplaced({ etcdService, schedulerConfig }: HostSurvey, component: Component, name: string): boolean {
  if (component === 'kube-scheduler')
    return name === 'config' && schedulerConfig !== undefined && !beyond(schedulerConfig, SCHEDULER_DEFAULTS);
  return etcdService !== undefined && (component === 'etcd' ? OF_THE_SERVICE : TO_THE_SERVICE).test(name);
}

function respelled({ keyFolder }: HostSurvey, name: string, value: string): string {
  if (/^(true|false)$/i.test(value)) return value.toLowerCase();
  if (name === 'listen-client-urls') return value.split(',').sort().join();
  return value.startsWith(`${keyFolder}/`) ? `${PKI}${value.slice(keyFolder.length)}` : value;
}

export function inKubeadmTerms(survey: HostSurvey, flags: Flags): Flags {
  return new Map([...flags].map(([name, values]) => [name, values.map((value) => respelled(survey, name, value))]));
}

/** A flag at its default stays where the file would set it otherwise. */
export function runningPod({ survey, rendered }: RunningHost, component: Component): StaticPod | undefined {
  const wanted = rendered?.[component];
  const service = component === 'etcd' ? survey.etcdService : undefined;
  const pod = survey.controlPlane[component] ?? (service && wanted && { ...wanted, flags: service.flags });
  if (!pod) return undefined;
  const flags = [...inKubeadmTerms(survey, pod.flags)].filter(
    ([name, values]) =>
      !isReplaced(survey, component, name) && (wanted?.flags.has(name) || !isDefault(component, name, values)),
  );
  return { ...pod, flags: new Map(flags) };
}
