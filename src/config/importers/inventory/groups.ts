// An Ansible inventory, whatever its format: groups of hosts, and the variables that each host ends up with.
import { refuseFile } from '../../read-file.js';
import { childAt, entriesOf, isNull, itemsOf, type Origin, type Tree, textOf } from '../../tree.js';

const MOST_HOSTS = 20_000;
const RANGE = /\[([a-z]|\d*):([a-z]|\d+)(?::([1-9]\d*))?\]/i;

type Variables = Map<string, Tree>;

interface Group {
  hosts: Set<string>;
  children: Set<string>;
  variables: Variables;
}

function assign(target: Variables, entries: [string, Tree][]): void {
  for (const [name, value] of entries) if (!isNull(value)) target.set(name, value);
}

/** `node[01:03]` is three hosts. */
function expanded(pattern: string, file: string, room: number): string[] {
  const [whole, first = '', last = '', stride = '1'] = RANGE.exec(pattern) ?? [];
  if (!whole) return [pattern];
  const isAlphabetic = /[a-z]/i.test(first);
  const [from = 0, to = 0] = [first, last].map((end) => (isAlphabetic ? end.charCodeAt(0) : Number(end)));
  const length = Math.floor((to - from) / Number(stride)) + 1;
  if (!(length >= 1) || isAlphabetic !== /[a-z]/i.test(last))
    refuseFile(file, `The range in ${pattern} holds no host.`);
  if (length > room) refuseFile(file, `The inventory has more than ${MOST_HOSTS} hosts.`);
  return Array.from({ length }, (_, step) => from + step * Number(stride))
    .map((at) =>
      isAlphabetic ? String.fromCharCode(at) : String(at).padStart(first[0] === '0' ? first.length : 0, '0'),
    )
    .flatMap((text) => expanded(pattern.replace(whole, text), file, room / length));
}

export class Inventory {
  /** In the order in which they are first named. */
  readonly hosts = new Map<string, { origin: Origin; variables: Variables }>();
  readonly #groups = new Map<string, Group>();

  #group(name: string): Group {
    const group = this.#groups.get(name) ?? { hosts: new Set(), children: new Set(), variables: new Map() };
    this.#groups.set(name, group);
    return group;
  }

  addHosts(file: string, group: string, pattern: string, origin: Tree, variables: [string, Tree][]): void {
    const [, names = pattern, port] = /^((?:[^:[\]]|\[[^\]]*\])+):(\d+)$/.exec(pattern) ?? [];
    for (const name of expanded(names, file, MOST_HOSTS - this.hosts.size)) {
      const host = this.hosts.get(name) ?? { origin, variables: new Map() };
      if (port) host.variables.set('ansible_port', { ...origin, kind: 'leaf', text: port, plain: true });
      assign(host.variables, variables);
      this.hosts.set(name, host);
      this.#group(group).hosts.add(name);
    }
  }

  addChild(group: string, child: string): void {
    this.#group(group).children.add(child);
  }

  addVariables(group: string, variables: [string, Tree][]): void {
    assign(this.#group(group).variables, variables);
  }

  /** A group as YAML has it, or as `ansible-inventory --list` prints it. */
  addTree(file: string, group: string, tree: Tree): void {
    const membersOf = (key: string): [string, Tree][] => [
      ...entriesOf(childAt(tree, key)),
      ...itemsOf(childAt(tree, key)).map((item): [string, Tree] => [textOf(item) ?? '', item]),
    ];
    for (const [pattern, host] of membersOf('hosts')) this.addHosts(file, group, pattern, host, entriesOf(host));
    this.addVariables(group, entriesOf(childAt(tree, 'vars')));
    for (const [child, inner] of membersOf('children')) {
      this.addChild(group, child);
      this.addTree(file, child, inner);
    }
  }

  /** A Set is walked as it grows, so a loop among groups ends. */
  #within(names: string[]): Set<string> {
    const found = new Set(names);
    for (const name of found) for (const child of this.#groups.get(name)?.children ?? []) found.add(child);
    return found;
  }

  /** With those of their child groups. */
  hostsOf(...groups: string[]): Set<string> {
    return new Set([...this.#within(groups)].flatMap((name) => [...(this.#groups.get(name)?.hosts ?? [])]));
  }

  /** By host. Its own win over a group's, a child group's over its parent's, and then the later name. */
  variables(): Map<string, Variables> {
    const depths = new Map([...this.#groups.keys()].map((name) => [name, name === 'all' ? 0 : 1]));
    for (let round = 0, moved = true; moved && round < depths.size; round++) {
      moved = false;
      for (const [parent, { children }] of this.#groups) {
        const least = (depths.get(parent) ?? 0) + 1;
        for (const child of [...children].filter((one) => (depths.get(one) ?? least) < least)) {
          depths.set(child, least);
          moved = true;
        }
      }
    }
    const ranked = [...this.#groups]
      .filter(([, { variables }]) => variables.size > 0)
      .sort(([a], [b]) => (depths.get(a) ?? 0) - (depths.get(b) ?? 0) || (a < b ? -1 : 1))
      .map(([name, { variables }]) => ({ variables, hosts: name === 'all' ? this.hosts : this.hostsOf(name) }));
    return new Map(
      [...this.hosts].map(([name, own]) => [
        name,
        new Map([...ranked.filter(({ hosts }) => hosts.has(name)), own].flatMap(({ variables }) => [...variables])),
      ]),
    );
  }
}
