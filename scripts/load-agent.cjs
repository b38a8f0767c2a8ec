// Starts the agent in its pod. The bundle is compressed, since a ConfigMap holds 1 MiB.
const { readFileSync } = require('node:fs');
const { compileFunction } = require('node:vm');
const { brotliDecompressSync } = require('node:zlib');

const code = brotliDecompressSync(readFileSync(`${__dirname}/bundle.br`)).toString();
compileFunction(code, ['require', '__dirname'], { filename: 'agent.js' })(require, __dirname);
