import { toYaml } from '../../../core/yaml.js';

export interface Answers {
  name: string;
  kubernetes: string;
  cloud?: string;
  image: string;
  flavor: string;
  /** In GiB, for a flavor that has no disk. */
  rootVolume?: number;
  controllers: number;
  workers: number;
  network: { existing?: string; external?: string; routed?: true };
  identityFile: string;
  /** Empty if the question was left for later. */
  allowedCidrs: string[];
}

/** A copy beside the file, since the package's own lies elsewhere on each machine. */
export const SCHEMA_FILE = 'overkube.schema.json';
const TO_FILL_IN = '  # allowedCidrs: [198.51.100.0/24]\n';

/** The first cluster.yaml: the answers, each with a word on what it is for. */
export function starterFile(answers: Answers, authorizedKeys?: string[]): string {
  const { name, kubernetes, cloud, image, flavor, network } = answers;
  const allowedCidrs = answers.allowedCidrs.length > 0 ? answers.allowedCidrs : undefined;
  const rootVolume = answers.rootVolume && { size: answers.rootVolume };
  const roles = {
    Controller: { count: answers.controllers, rootVolume },
    Compute: { count: answers.workers, rootVolume },
  };
  const sections: [string, object | false][] = [
    ['Edit this file and run `overkube apply` to change the cluster.', { name, cloud }],
    ['A new version upgrades the cluster, one minor at a time.', { kubernetes }],
    ['A new image or flavor replaces the nodes, one after another.', { image, flavor }],
    ['Three controllers survive the loss of one. Compute nodes run your pods.', { roles }],
    ['Pods get no access to their node, unless their namespace is labelled for it.', { podSecurity: 'baseline' }],
    ['A node that stays not Ready is started, rebooted or replaced, from inside.', { repair: { enabled: true } }],
    ['Where the nodes live.', Object.values(network).some(Boolean) && { network }],
    ["Who may log in, and from where. Add your colleagues' public keys.", { ssh: { authorizedKeys, allowedCidrs } }],
    ['Where kubectl may be used from.', { api: allowedCidrs ? { allowedCidrs } : null }],
  ];
  const body = sections.flatMap(([comment, settings]) => (settings ? [`# ${comment}\n${toYaml(settings)}`] : []));
  const text = [`# yaml-language-server: $schema=./${SCHEMA_FILE}\n`, ...body].join('\n');
  return allowedCidrs
    ? text
    : text.replace(/^( {2}authorizedKeys:\n.*\n)|^api: null\n/gm, (_, key = 'api:\n') => key + TO_FILL_IN);
}
