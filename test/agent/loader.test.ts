import { execFileSync } from 'node:child_process';
import { copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { scratchFolder } from '../scratch.js';

test('a job leaves its bytecode, which a new bundle of the same length does not take for its own', () => {
  const [code, BYTECODE_FOLDER] = [scratchFolder(), scratchFolder()];
  copyFileSync('scripts/load-agent.cjs', join(code, 'main.cjs'));
  const start = (word, ...mode) => {
    writeFileSync(join(code, 'bundle.br'), brotliCompressSync(`process.stdout.write('${word}')`));
    const options = { env: { BYTECODE_FOLDER }, encoding: 'utf8' } as const;
    const said = execFileSync(process.execPath, [join(code, 'main.cjs'), ...mode], options);
    return `${said} ${readdirSync(BYTECODE_FOLDER).length}`;
  };
  expect([start('old'), start('old', 'job'), start('old', 'job'), start('new', 'job')]).toEqual([
    'old 0',
    'old 1',
    'old 1',
    'new 2',
  ]);
});
