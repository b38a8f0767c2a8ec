// Stands in for src/cli/run.ts in the built command line: it loads the bundle with the bytecode that the build saved.
// Another version of Node ignores that bytecode, and compiles the bundle as usual.
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { Script } = require('node:vm');

const filename = join(__dirname, 'bundle.js');
const cachedData = readFileSync(join(__dirname, 'bundle.bytecode'));
const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
const bundle = { exports: {} };
const url = require('node:url').pathToFileURL(filename).href;
script.runInThisContext()(bundle.exports, require, bundle, filename, __dirname, url);

module.exports = { runCli: bundle.exports.runCli, script };
