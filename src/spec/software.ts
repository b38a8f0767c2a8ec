// What runs on the nodes, and where it is downloaded from.
import { z } from 'zod';
import { registryHost } from './node.js';
import { dnsLabel, flag, httpUrl, line, matching, passThrough, text } from './scalars.js';

export const extraArgs = z
  .record(
    matching(/^[a-z][a-z0-9-]*$/, 'a flag name without the leading dashes'),
    z.union([text, z.array(text).min(1, 'needs at least one value')], { error: 'must be a value or a list of values' }),
  )
  .default({})
  .describe('Flags, without the leading dashes. A list repeats its flag.');

function component(name: string): z.ZodPrefault<z.ZodType<{ extraArgs: Record<string, string | string[]> }>> {
  return z.strictObject({ extraArgs }).prefault({}).describe(`Settings of ${name}.`);
}

const controlPlaneFile = z
  .strictObject({
    name: matching(/^\w[\w.-]{0,99}$/, 'a plain file name').describe('Its name under `/etc/kubernetes/extra`.'),
    content: text.optional().describe('Its text.'),
    source: line.optional().describe('A local file to read its text from instead.'),
  })
  .refine((file) => (file.content === undefined) !== (file.source === undefined), 'needs one of content and source');

export const controlPlaneSchema = z.strictObject({
  apiServer: component('kube-apiserver'),
  controllerManager: component('kube-controller-manager'),
  scheduler: component('kube-scheduler'),
  etcd: component('etcd'),
  files: z
    .array(controlPlaneFile)
    .default([])
    .describe('Files that the control plane reads in `/etc/kubernetes/extra`. It may write to `/var/log/kubernetes`.'),
});

export const mirrorsSchema = z.strictObject({
  apt: httpUrl.optional().describe("Replaces the image's package archive, such as `http://deb.debian.org/debian`."),
  aptSecurity: httpUrl
    .optional()
    .describe('With `apt`, the security archive. The default is `apt`, with `-security` added on Debian.'),
  kubernetes: httpUrl.optional().describe('Replaces `https://dl.k8s.io`.'),
  github: httpUrl
    .optional()
    .describe("Replaces `https://github.com`, for containerd, runc, the CNI plugins and etcd's tools."),
  helm: httpUrl.optional().describe('Replaces `https://get.helm.sh`.'),
  registries: z.record(registryHost, httpUrl).default({}).describe('Image registry to the URL of its mirror.'),
});

export const proxySchema = z.strictObject({
  http: httpUrl.optional().describe('Proxy for HTTP.'),
  https: httpUrl.optional().describe('Proxy for HTTPS. The default is the one for HTTP.'),
  noProxy: z
    .array(matching(/^[\w.*/:-]+$/, 'a host, a domain or an address range'))
    .default([])
    .describe("Reached directly, besides the cluster's own addresses."),
});

export const addonSchema = z
  .strictObject({
    name: dnsLabel.describe('Its name, and for a chart the name of the release. Files are merged by it.'),
    enabled: flag.optional().describe('`false` takes it off the list, so that `apply` removes it.'),
    manifest: line.optional().describe('A local YAML file, or an http(s) URL that a controller downloads.'),
    chart: line.optional().describe('A Helm chart: its name in `repo`, an `oci://` or http(s) URL, or a local `.tgz`.'),
    repo: httpUrl.optional().describe("The chart's repository."),
    version: line.optional().describe("The chart's version."),
    namespace: dnsLabel.default('default').describe('Where the release goes, and objects that name no namespace.'),
    values: passThrough.default({}).describe("The chart's values."),
  })
  .refine(
    (addon) => (addon.manifest === undefined) !== (addon.chart === undefined),
    'needs one of manifest and chart, here or under the same name in an earlier file',
  );

export type AddonSpec = z.output<typeof addonSchema>;
