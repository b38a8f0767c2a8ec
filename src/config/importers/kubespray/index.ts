import type { Source } from '../../source.js';
import { entriesOf, isNull, itemsOf, type Path, type Tree, textOf } from '../../tree.js';
import { type Environment, Layer } from '../layer.js';
import type { Family } from './login.js';
import { readNode } from './node.js';
import { readProvider } from './provider.js';
import { isFilled, Variables } from './variables.js';

const EQUIVALENTS: [string, Path][] = [
  ['kube_version', ['kubernetes']],
  ['kube_service_addresses', ['network', 'serviceCidr']],
  ['kube_pods_subnet', ['network', 'podCidr']],
  ['upstream_dns_servers', ['network', 'dnsServers']],
  ['supplementary_addresses_in_ssl_keys', ['api', 'extraNames']],
  ['kubelet_max_pods', ['kubelet', 'maxPods']],
  ['http_proxy', ['proxy', 'http']],
  ['https_proxy', ['proxy', 'https']],
];

const OFF = /^(false|no|off|0|)$/i;

/** Settings that shape a cluster and are not carried over: the values that change nothing, and what to do instead. */
const WITHOUT_EQUIVALENT: [RegExp, RegExp, string][] = [
  [/^container_manager$/, /^containerd$/, 'The nodes run containerd.'],
  [/^kube_proxy_mode$/, /^iptables$/, 'kube-proxy runs in its default mode.'],
  [/^kube_network_node_prefix$/, /^24$/, 'Each node gets a /24.'],
  [/^kube_apiserver_port$/, /^6443$/, 'The API listens on 6443.'],
  [/^kube_apiserver_node_port_range$/, /^30000-32767$/, 'Use controlPlane.apiServer.extraArgs.'],
  [/^(enable_dual_stack_networks|ipv6_stack)$/, OFF, 'Set network.dualStack.'],
  [/^(kube_encrypt_secret_data|kubernetes_audit|kube_oidc_auth|kube_feature_gates)$/, OFF, 'Use controlPlane.'],
  [/^kube_kubeadm_\w+_extra_args$/, OFF, 'Use extraArgs under controlPlane.'],
  [/^kubelet_(node_)?(custom_flags|config_extra_args)$/, OFF, 'Use kubelet.'],
  [/^node_(labels|taints)$/, OFF, "Use a role's labels and taints."],
  [/^(additional_)?no_proxy$/, OFF, 'Use proxy.noProxy.'],
  [/^(loadbalancer_apiserver|apiserver_loadbalancer_domain_name)$/, OFF, 'Use api.'],
  [/^storage_classes$/, OFF, 'Use cloudProvider.storage, or a manifest in addons.'],
  [/^https_proxy_cert_file$/, OFF, 'Give the certificate in node.caCertificates.'],
  [/^(required_)?pkgs$/, OFF, 'Use node.packages.'],
  [
    /^(ingress_\w+|cert_manager|metallb|dashboard|registry|argocd|gateway_api|local_\w+_provisioner)_enabled$/,
    OFF,
    'List its chart or manifest in addons.',
  ],
];

/** How Ansible does its work, and other clouds. Any variable that is not known to be one of these is named. */
const UNRELATED =
  /^(ansible|download|vsphere|azure|aws|oci|gcp|upcloud|hcloud)_|_(dir|localhost|checksums?)$|^(retry_stagger|bootstrap_os|unsafe_show_logs|ping_access_ip)$/;

function isEmpty(value: Tree): boolean {
  return value.kind === 'leaf'
    ? value.text === ''
    : value.kind !== 'unresolved' && itemsOf(value).length + entriesOf(value).length === 0;
}

/** A feature that is off, like an empty list, leaves nothing to carry over. */
function changesNothing(name: string, value: Tree): boolean {
  const isOff = /_enabled$|^(enable|deploy)_/.test(name) && OFF.test(textOf(value) ?? '?');
  return isOff || isEmpty(value) || UNRELATED.test(name) || WITHOUT_EQUIVALENT.some(([pattern]) => pattern.test(name));
}

const PROVIDER_VARIABLE = /^(external_openstack|openstack|cinder)_/;

function idleReason(name: string, family: Family | undefined): string {
  if (family === undefined) return 'has no effect, since the cloud provider is not OpenStack.';
  const isInTreeName = name.startsWith('openstack_');
  if (isInTreeName && family !== 'openstack')
    return 'is for the in-tree provider, and these files use the external one.';
  if (!isInTreeName && family === 'openstack')
    return 'is for the external provider, and these files use the in-tree one.';
  return 'has no equivalent, and is not used.';
}

function leftoverMessage(name: string, value: Tree, family: Family | undefined): string | undefined {
  if (PROVIDER_VARIABLE.test(name)) return `${name} ${idleReason(name, family)}`;
  const [, harmless, advice] = WITHOUT_EQUIVALENT.find(([pattern]) => pattern.test(name)) ?? [];
  return !harmless || isEmpty(value) || harmless.test(textOf(value) ?? '?')
    ? undefined
    : `${name} is not carried over. ${advice}`;
}

export function readKubespray(sources: Source[], env: Environment): Layer {
  const layer = new Layer();
  const variables = new Variables(sources, env);
  const family = readProvider(variables, layer);
  for (const [name, path] of EQUIVALENTS) {
    const value = variables.variable(name);
    if (isFilled(value)) layer.set(path, value);
  }
  readNode(variables, layer);
  // Kubespray's cluster name is the DNS domain, not a name of the machines.
  const clusterName = variables.variable('cluster_name');
  layer.set(['network', 'dnsDomain'], variables.variable('dns_domain') ?? clusterName);
  layer.setPodNetwork(variables.variable('kube_network_plugin'));

  for (const { file, tree } of sources) {
    const unrelated: string[] = [];
    const unread: string[] = [];
    for (const [name, value] of entriesOf(tree)) {
      if (variables.used.has(name) || isNull(value)) continue;
      const last = variables.written.get(name) ?? value;
      const message = leftoverMessage(name, last, family);
      if (message) layer.warn(value, message);
      else (changesNothing(name, last) ? unrelated : unread).push(name);
    }
    layer.reportUnread(file, unread);
    layer.summarise(file, unrelated);
  }
  return layer;
}
