// The commands that work on a cloud or a cluster.
import { Argument, Option } from 'commander';
import { LOG_NAMES } from '../model/log-names.js';
import { type Definition, JSON_RESULT } from './definition.js';
import { parseDuration, parseNames } from './flags.js';

const NODE = new Argument('<node>', "The node's hostname, as status lists it");
const UNTIL = new Option('--until <stage>', 'Stop when the servers are ACTIVE, before any SSH').choices(['machines']);
const DELETE_VOLUMES = new Option('--delete-volumes', 'Delete the data volumes that no node wants any more');
const LIMITS = [
  new Option('--only <names>', 'Change only these roles and nodes, with commas').argParser(parseNames),
  new Option('--no-destroy', 'Refuse a plan that has losses, or that deletes a server'),
  new Option('--strict', 'Refuse a plan that has warnings'),
];
const EVENTS = new Option('--json', 'Print the plan, events and result as lines of JSON');
const CHANGING = [
  new Option('-y, --yes', 'Do not ask; needed without a terminal'),
  EVENTS,
  new Option('--trace <file>', 'Write a timeline that Perfetto opens'),
];

const BUILD: Definition[] = [
  {
    name: 'init',
    summary: 'Write a cluster.yaml from what your cloud offers',
    details:
      'It asks what the flags do not answer, and finds or makes an SSH key. It changes nothing in the cloud. With -f, it writes that file.',
    options: [
      new Option('--image <image>', 'Image of the nodes'),
      new Option('--flavor <flavor>', 'Flavor of the nodes'),
      new Option('--network <network>', 'An existing network for the nodes, or "new"'),
      new Option('--external-network <network>', 'The network of floating IPs'),
      new Option('--controllers <count>', 'Number of controllers'),
      new Option('--workers <count>', 'Number of workers'),
      new Option('--ssh-key <file>', 'Private key; it is made if it is not there'),
      new Option('--allow <ranges>', 'Where SSH and API requests may come from, with commas'),
      new Option('-y, --yes', 'Take the default for every question left'),
      new Option('--force', 'Replace the file if it exists'),
    ],
    examples: ['overkube init', 'overkube init --name demo --image debian-12 --flavor m1.small --yes'],
    load: async () => (await import('./commands/init/index.js')).init,
  },
  {
    name: 'plan',
    summary: 'Show what apply would change',
    details: 'It checks quotas, images, flavors, versions and quorum, and changes nothing.',
    options: [
      JSON_RESULT,
      new Option('--detailed-exitcode', 'Exit with 2 if changes are pending'),
      new Option('--out <file>', 'Also save the plan, for apply --plan'),
      UNTIL,
      DELETE_VOLUMES,
      ...LIMITS,
    ],
    examples: [
      'overkube plan',
      'overkube plan -f cluster.yaml -f production.yaml --detailed-exitcode',
      'overkube plan --out plan.json --no-destroy --strict',
    ],
    load: async () => (await import('./commands/plan.js')).planCommand,
  },
  {
    name: 'apply',
    summary: 'Make the cluster what the file says',
    details: 'It shows the plan and asks first. A run that was cut off goes on when it is run again.',
    options: [
      ...CHANGING,
      UNTIL,
      DELETE_VOLUMES,
      ...LIMITS,
      new Option('--plan <file>', 'Apply exactly this saved plan, without asking'),
    ],
    examples: [
      'overkube apply',
      'overkube apply --yes --trace apply.json',
      'overkube apply --only demo-novacompute-0',
      'overkube apply --plan plan.json',
    ],
    load: async () => (await import('./commands/apply.js')).applyCommand,
  },
  {
    name: 'adopt',
    summary: 'Take over the running kubeadm or Kubespray cluster on hosts',
    details:
      'It first only reads, and says what the file must say and what stands in the way. Then it asks, takes a backup, and drains each node once.',
    options: CHANGING,
    examples: ['overkube adopt', 'overkube adopt --yes'],
    load: async () => (await import('./commands/adopt.js')).adoptCommand,
  },
  {
    name: 'destroy',
    summary: 'Delete the cluster',
    details: 'It deletes only what bears the mark of the cluster, and with --name it needs no file.',
    options: [...CHANGING, new Option('--delete-volumes', 'Also delete data volumes and PersistentVolumes')],
    examples: ['overkube destroy', 'overkube destroy --name demo --cloud mycloud --yes'],
    load: async () => (await import('./commands/destroy.js')).destroyCommand,
  },
];

const USE: Definition[] = [
  {
    name: 'status',
    summary: 'Say whether the cluster is healthy, and if not, why',
    details: 'Each problem comes with the command that puts it right.',
    options: [JSON_RESULT, new Option('--detailed-exitcode', 'Exit with 2 if the cluster is not healthy')],
    examples: ['overkube status', "overkube status --json | jq -r '.nodes[].hostname'"],
    load: async () => (await import('./commands/status.js')).statusCommand,
  },
  {
    name: 'kubeconfig',
    summary: 'Print, write or merge a kubeconfig',
    details: "It is the administrator's, unless you name a user.",
    options: [
      new Option('-o, --output <file>', 'Write it to a file that only you can read'),
      new Option('--merge', 'Add it to your kubeconfig, keeping other contexts'),
      new Option('--lifetime <time>', 'Make it expire after a time such as 8h').argParser(parseDuration),
      new Option('--user <name>', 'Make it for this person, with the rights that RBAC grants, for 90 days'),
      new Option('--group <group>', "One of that person's groups; it can be repeated").argParser(
        (group, groups: string[] = []) => [...groups, group],
      ),
    ],
    examples: [
      'overkube kubeconfig --merge',
      'overkube kubeconfig --lifetime 8h --output demo.kubeconfig',
      'overkube kubeconfig --user alice --group developers --output alice.kubeconfig',
    ],
    load: async () => (await import('./commands/kubeconfig/index.js')).kubeconfigCommand,
  },
  {
    name: 'ssh',
    summary: 'Open a shell on a node, or run a command there',
    details: "As with ssh, the node's shell reads the words, and the exit status is the command's.",
    arguments: [NODE, new Argument('[command...]', 'The command, after --')],
    examples: ['overkube ssh demo-controller-0', 'overkube ssh demo-novacompute-0 -- df -h'],
    load: async () => (await import('./commands/ssh.js')).sshCommand,
  },
  {
    name: 'logs',
    summary: "Print or follow a node's logs",
    details: 'It gives the last 200 lines of each, and needs no working API. The console needs no SSH either.',
    arguments: [NODE, new Argument('[log...]', 'Only these').choices(Object.values(LOG_NAMES))],
    options: [
      JSON_RESULT,
      new Option('--since <time>', 'All of the last 30m or 2h, without the console').argParser(parseDuration),
      new Option('--follow', 'Go on printing new lines, without the console'),
    ],
    examples: [
      'overkube logs demo-novacompute-0 | less',
      'overkube logs demo-controller-0 etcd kube-apiserver --since 10m --follow',
    ],
    load: async () => (await import('./commands/logs.js')).logsCommand,
  },
  {
    name: 'list',
    summary: "List the project's clusters",
    details: 'It needs no file.',
    options: [JSON_RESULT],
    examples: ['overkube list --cloud mycloud'],
    load: async () => (await import('./commands/list.js')).listCommand,
  },
];

const MAINTAIN: Definition[] = [
  {
    name: 'node',
    summary: 'Remove, replace or reboot one node',
    examples: ['overkube node remove demo-novacompute-1'],
    commands: [
      ...(['remove', 'replace'] as const).map((action) => ({
        name: action,
        summary: action === 'remove' ? 'Remove this node, and lower the count' : 'Replace this node with a new one',
        details: 'It shows the plan, and once you agree it edits the file, comments kept, and applies that edit alone.',
        arguments: [NODE],
        options: [...CHANGING, UNTIL, DELETE_VOLUMES],
        examples: [`overkube node ${action} demo-novacompute-1`],
        load: async () => (await import('./commands/node.js')).nodeCommand(action),
      })),
      {
        name: 'reboot',
        summary: 'Drain this node, reboot it, and put it back in service',
        details: 'A server that does not answer SSH is restarted through the cloud.',
        arguments: [NODE],
        options: CHANGING,
        examples: ['overkube node reboot demo-novacompute-1'],
        load: async () => (await import('./commands/node.js')).rebootCommand,
      },
    ],
  },
  {
    name: 'backup',
    summary: "Save etcd and the cluster's keys to one archive",
    details: 'The archive holds every Secret, and only you can read it. An encrypted copy goes to the store, if any.',
    arguments: [new Argument('[file]', 'Where to write it (default: NAME-TIME.tar.gz)')],
    options: [new Option('--list', 'Show the backups in the store instead'), EVENTS],
    examples: ['overkube backup', 'overkube backup /srv/backups/demo.tar.gz', 'overkube backup --list'],
    load: async () => (await import('./commands/backup.js')).backupCommand,
  },
  {
    name: 'restore',
    summary: 'Bring the control plane back from a backup',
    arguments: [new Argument('<file>', 'An archive, a name from backup --list, or latest')],
    options: [
      new Option('--identity <keyfile>', 'The private key, of age or SSH, that opens it (default: your SSH key)'),
      ...CHANGING,
    ],
    examples: [
      'overkube restore latest',
      'overkube restore latest --identity backup.key',
      'overkube restore demo.tar.gz',
    ],
    load: async () => (await import('./commands/backup.js')).restoreCommand,
  },
  {
    name: 'certs',
    summary: 'Show when the certificates expire, renew them, or rotate all keys',
    options: [JSON_RESULT],
    examples: ['overkube certs', 'overkube certs renew'],
    load: async () => (await import('./commands/keys/certs.js')).certsCommand,
    commands: [
      {
        name: 'renew',
        summary: 'Renew the certificates, one controller at a time',
        options: [JSON_RESULT],
        examples: ['overkube certs renew'],
        load: async () => (await import('./commands/keys/certs.js')).renewCommand,
      },
      {
        name: 'rotate',
        summary: "Replace the authorities, the service accounts' key and the Secrets' key",
        details: 'Every earlier kubeconfig stops working. A run that was cut off goes on when it is run again.',
        options: CHANGING,
        examples: ['overkube certs rotate'],
        load: async () => (await import('./commands/keys/certs.js')).rotateKeysCommand,
      },
    ],
  },
  {
    name: 'credential',
    summary: "Rotate the cluster's own cloud credential",
    examples: ['overkube credential rotate'],
    commands: [
      {
        name: 'rotate',
        summary: 'Give the cluster a new application credential, then delete the old',
        options: [EVENTS],
        examples: ['overkube credential rotate'],
        load: async () => (await import('./commands/keys/credential.js')).rotateCommand,
      },
    ],
  },
  {
    name: 'image',
    summary: 'Bake an image from which nodes start faster',
    examples: ['overkube image build'],
    commands: [
      {
        name: 'build',
        summary: "Bake the file's node software into a Glance image, and print its id",
        details: 'It makes a server for a few minutes, and needs no cluster. The image holds no identity or secret.',
        options: [
          new Option('--role <role>', "Start from this role's image, and add only what its nodes need"),
          new Option('--flavor <flavor>', 'Flavor of that server; none with a smaller disk can boot the image'),
          EVENTS,
        ],
        examples: ['overkube image build', 'overkube image build --role Compute'],
        load: async () => (await import('./commands/image.js')).imageCommand,
      },
    ],
  },
  {
    name: 'unlock',
    summary: 'Release the lock of a run that has died',
    details: 'A holder that is still alive stops when it finds its lock gone.',
    examples: ['overkube unlock'],
    load: async () => (await import('./commands/unlock.js')).unlockCommand,
  },
];

export const CLUSTER_COMMANDS: Definition[] = [
  ...BUILD.map((command) => ({ ...command, group: 'Build:' })),
  ...USE.map((command) => ({ ...command, group: 'Use:' })),
  ...MAINTAIN.map((command) => ({ ...command, group: 'Maintain:' })),
];
