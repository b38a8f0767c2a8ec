// Starts the agent in its pod. The bundle is compressed, since a ConfigMap holds 1 MiB.
const { createHash } = require('node:crypto');
const { existsSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const { Script } = require('node:vm');
const { brotliDecompressSync } = require('node:zlib');

const packed = readFileSync(`${__dirname}/bundle.br`);
// Each job leaves its bytecode for the next. It is named by the bundle, which may change under a running pod.
const folder = process.argv[2] === 'job' && process.env.BYTECODE_FOLDER;
const bytecode = folder && `${folder}/${createHash('sha256').update(packed).digest('hex')}`;

const script = new Script(`(function (require, __dirname) {${brotliDecompressSync(packed)}\n})`, {
  filename: 'agent.js',
  cachedData: bytecode && existsSync(bytecode) ? readFileSync(bytecode) : undefined,
});
if (bytecode) {
  process.on('exit', () => {
    writeFileSync(`${bytecode}.partial`, script.createCachedData());
    renameSync(`${bytecode}.partial`, bytecode);
  });
}
script.runInThisContext()(require, __dirname);
