// Ansible's own dialect of INI, in which a line is a host and its variables, split as a shell would.

import { leaf, type Tree } from '../../tree.js';
import { inputError } from '../../validate.js';
import type { Inventory } from './groups.js';

const SECTION = /^\[([^:\]\s]+)(?::(\w+))?\]\s*(#.*)?$/;
const WORD = /(?:[^\s"'#\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+|#.*|["'\\]/g;
const TRAILING_COMMENT = /\s[#;][^"']*$/;
const QUOTED = /\\(.)|"((?:[^"\\]|\\.)*)"|'([^']*)'/g;

const unquoted = (word: string): string =>
  word.replace(
    QUOTED,
    (_, escaped?: string, double?: string, single?: string) =>
      escaped ?? single ?? double?.replace(/\\(["\\])/g, '$1') ?? '',
  );

export function readIni(file: string, text: string, inventory: Inventory): void {
  let [group, kind] = ['ungrouped', 'hosts'];
  for (const [index, line] of text
    .split('\n')
    .map((one) => one.trim())
    .entries()) {
    const position = { file, line: index + 1, column: 1 };
    const refuse = (message: string): never => {
      throw inputError([{ message, position }]);
    };
    // The word itself may be a password.
    const variable = (word: string): [string, Tree] => {
      const [, name = refuse('A variable needs the form name=value.'), value = ''] =
        /^([^=\s]+)\s*=\s*(.*)$/.exec(word) ?? [];
      return [name, leaf(value.replace(/^(["'])(.*)\1$/, '$2'), { position })];
    };
    const section = SECTION.exec(line);
    if (section) {
      [, group = '', kind = 'hosts'] = section;
      if (!/^(hosts|children|vars)$/.test(kind)) refuse(`A section is of hosts, children or vars, and not of ${kind}.`);
    } else if (/^([#;]|$)/.test(line)) continue;
    else if (kind === 'vars') inventory.addVariables(group, [variable(line.replace(TRAILING_COMMENT, '').trimEnd())]);
    else {
      const words = (line.match(WORD) ?? []).filter((word) => !word.startsWith('#'));
      if (words.some((word) => /^["'\\]$/.test(word))) refuse('A quote is not closed.');
      const [name = '', ...rest] = words.map(unquoted);
      if (kind === 'children') inventory.addChild(group, name);
      else inventory.addHosts(file, group, name, leaf(name, { position }), rest.map(variable));
    }
  }
}
