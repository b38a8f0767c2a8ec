// Reads back the values that travel ahead of a script.

const WORD = /(?:[\w@%+:,./-]|'[^']*'|\\')+/gy;
const unquote = (word: string) => word.replace(/'([^']*)'|\\(')/g, '$1$2');

/** Each is a string, or a list of strings. */
export function valuesOf(script: string) {
  const values = {};
  let at = 0;
  const word = () => {
    WORD.lastIndex = at;
    const [text] = WORD.exec(script);
    at += text.length;
    return unquote(text);
  };
  for (;;) {
    const [start, name, isList] = /^(\w+)=(\(?)/.exec(script.slice(at, at + 80)) ?? [];
    if (!start) return values;
    at += start.length;
    values[name] = isList ? [] : word();
    while (isList && script[at] !== ')') {
      values[name].push(word());
      if (script[at] === ' ') at++;
    }
    at += isList ? 2 : 1;
  }
}

/** The content of the file whose path ends so, among those that a script is given to write. */
export function fileIn(values, ending: string): string | undefined {
  const words = [...(values.files ?? []), ...(values.kubelet_files ?? [])];
  const at = words.findIndex((word, index) => index % 4 === 0 && word.endsWith(ending));
  return at < 0 || words[at + 1] === 'absent' ? undefined : Buffer.from(words[at + 3], 'base64').toString();
}

/** Steps that leave the machine and the cluster as they were. Any other counts as a write. */
const READS = new Set([
  'connect',
  ...[
    'system/inspect',
    'system/await-first-boot',
    'system/read-package-lock',
    'system/read-boot-id',
    'system/needs-reboot',
  ],
  ...['logs/files', 'logs/journal', 'logs/read-step', 'ssh/read-authorized-keys'],
  ...['trial/kubelet', 'trial/ask-for-downloads', 'static/read-last-run'],
  ...['join/read-marker', 'join/read-authority', 'join/read-shared-keys', 'upgrade/read-version'],
  ...['control-plane/await', 'control-plane/count-watchers', 'control-plane/ask-dns'],
  ...['certificates/read-expiry', 'certificates/sign-kubelet', 'certificates/read-login', 'etcd/list-members'],
  ...[
    'backup/read-state',
    'backup/read-store',
    'backup/send',
    'charts/fetch-manifest',
    'static/read-record',
    'static/read-lease',
    'static/read-mark',
    'static/read-tenancy',
  ],
]);

export const isWrite = (step: string, values?) =>
  !READS.has(step) &&
  !(step === 'trial/control-plane' && values?.pull === 'false') &&
  !values?.flags?.includes('--dry-run=server');
