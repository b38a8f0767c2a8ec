// Runs the nodes' scripts in the real bash, on a machine that is a folder.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { changingScript, readingScript } from '../../src/node/access/script.js';
import { scratchFolder } from '../scratch.js';

const ROOTED = /(?<![\w}/])\/(boot|etc|var|run|opt|usr\/local)\b/g;
const STUBBED =
  'systemctl kubeadm kubectl ctr ip iptables-save iptables-restore nft modprobe sysctl journalctl sync sleep';

export class Machine {
  readonly name = 'node';
  readonly root = scratchFolder();

  /** Whatever would act on the real system is a program that only records its call. */
  constructor() {
    for (const folder of ['run', 'var/lib/overkube']) mkdirSync(join(this.root, folder), { recursive: true });
    for (const name of STUBBED.split(' ')) this.program(name);
  }

  program(name: string, body = '', folder = '/usr/local/sbin') {
    this.write(`${folder}/${name}`, `#!/bin/bash\necho "${name} $*" >>${this.root}/calls\n${body}\n`);
  }

  write(path: string, content: string | Buffer = '') {
    mkdirSync(dirname(this.root + path), { recursive: true });
    writeFileSync(this.root + path, content, { mode: 0o755 });
  }

  has = (path: string) => existsSync(this.root + path);
  text = (path: string) => (this.has(path) ? readFileSync(this.root + path, 'utf8') : undefined);

  /** The command lines of the programs since the last time of asking. */
  calls(): string[] {
    const lines = this.text('/calls')?.split('\n').slice(0, -1) ?? [];
    this.write('/calls');
    return lines;
  }

  bash(script: string) {
    const input = script
      .replace(ROOTED, `${this.root}/$1`)
      .replaceAll('--directory /', `--directory ${this.root}/`)
      .replaceAll(this.root + this.root, this.root);
    const env = { PATH: process.env.PATH };
    const { status, stdout, stderr } = spawnSync('bash', ['-s'], { input, cwd: this.root, env, encoding: 'utf8' });
    return { status, stdout, stderr };
  }

  #run(script: string) {
    const { status, stdout, stderr } = this.bash(script);
    if (status !== 0) throw new Error(stderr);
    return stdout;
  }

  read = async (_title, script) => this.#run(readingScript(script));
  change = async (_title, script) => this.#run(changingScript(script, 5));
}
