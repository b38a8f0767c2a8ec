// The library is compiled file by file. The command line is one bundle with its bytecode, since finding and compiling
// hundreds of small modules would take longer than most commands do.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  chmodSync,
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { brotliCompressSync, constants } from 'node:zlib';

// `npm install --global` of a fresh clone comes here without having installed anything.
if (!existsSync('node_modules/esbuild')) {
  execFileSync('npm', ['ci', '--ignore-scripts', '--include=dev', '--no-global', '--prefix=.'], { stdio: 'inherit' });
}
const { build } = await import('esbuild');

// Only in this form can the unused parts of zod, such as its translations, be left out.
const trimZod = {
  name: 'trim-zod',
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      loader: 'ts',
      contents: readFileSync(path, 'utf8').replace("import { z } from 'zod'", "import * as z from 'zod'"),
    })),
};
// The bundle carries the nodes' scripts, so it needs no file beside it.
const SCRIPTS = 'src/node/scripts';
const scripts = readdirSync(SCRIPTS, { recursive: true })
  .filter((path) => path.endsWith('.sh'))
  .map((path) => [path.slice(0, -3), readFileSync(`${SCRIPTS}/${path}`, 'utf8')]);
const embedScripts = {
  name: 'embed-scripts',
  setup: ({ onLoad }) =>
    onLoad({ filter: /script-files\.ts$/ }, () => ({
      contents: `export const readScriptFile = (name) => (${JSON.stringify(Object.fromEntries(scripts))})[name];`,
    })),
};
// The agent's pod has no node_modules, and ssh2 does without its native parts.
const embedSsh = {
  name: 'embed-ssh',
  setup({ onLoad, onResolve }) {
    onLoad({ filter: /clients\/ssh\/keys\.ts$/ }, ({ path }) => ({
      loader: 'ts',
      contents: readFileSync(path, 'utf8').replace('createRequire(import.meta.url)', 'require'),
    }));
    onResolve({ filter: /^cpu-features$|\.node$/ }, () => ({ path: 'absent', external: true }));
  },
};
const commonJs = { format: 'cjs', platform: 'node', target: 'node20', logLevel: 'warning' };

rmSync('dist', { recursive: true, force: true });
execFileSync('tsc', ['-p', '.'], { stdio: 'inherit' });
for (const bundled of ['cli', 'agent']) rmSync(`dist/${bundled}`, { recursive: true });
cpSync(SCRIPTS, 'dist/node/scripts', { recursive: true, filter: (path) => !path.endsWith('.shellcheckrc') });

await build({ ...commonJs, entryPoints: ['src/cli/main.ts'], outfile: 'dist/cli/main.js' });
await build({
  ...commonJs,
  entryPoints: ['src/cli/run.ts'],
  outfile: 'dist/cli/bundle.js',
  bundle: true,
  plugins: [embedScripts, trimZod],
  banner: { js: "(function (exports, require, module, __filename, __dirname, bundleUrl) { 'use strict';" },
  footer: { js: '})' },
  define: { 'import.meta.url': 'bundleUrl' },
  supported: { 'dynamic-import': false },
  // Names stay, so that the stack traces of --debug can be read.
  minifyWhitespace: true,
  lineLimit: 200,
});
const agent = await build({
  ...commonJs,
  entryPoints: ['src/cli/agent.ts'],
  bundle: true,
  write: false,
  plugins: [embedScripts, embedSsh, trimZod],
  define: { 'import.meta.url': '"file:///agent/"' },
  minify: true,
});
const [{ contents: code }] = agent.outputFiles;
mkdirSync('dist/agent');
writeFileSync('dist/agent/bundle.br', brotliCompressSync(code, { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } }));
writeFileSync('dist/agent/digest', createHash('sha256').update(code).digest('hex'));
copyFileSync('scripts/load-agent.cjs', 'dist/agent/main.cjs');

copyFileSync('scripts/load-bundle.cjs', 'dist/cli/run.js');
writeFileSync('dist/cli/package.json', '{ "type": "commonjs" }\n');
chmodSync('dist/cli/main.js', 0o755);

// Bytecode exists only for functions that have run.
writeFileSync('dist/cli/bundle.bytecode', '');
const { runCli, script } = createRequire(import.meta.url)('../dist/cli/run.js');
const quiet = { stdout: { write() {} }, stderr: process.stderr, env: {} };
process.exitCode = await runCli(['render', 'nodes', '-f', 'examples/highly-available.yaml'], quiet);
writeFileSync('dist/cli/bundle.bytecode', script.createCachedData());
