#!/usr/bin/env node
import { runCli } from './run.js';

const INTERRUPTED = 130;

for (const stream of [process.stdout, process.stderr]) {
  // A reader that has seen enough, as `head` has, is no reason to abandon a cluster half way.
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

const interrupt = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    if (interrupt.signal.aborted) process.exit(INTERRUPTED);
    interrupt.abort();
  });
}

// Until the command has given its status, an end is a failure.
process.exitCode = 1;
runCli(process.argv.slice(2), process, { signal: interrupt.signal }).then((status) => {
  process.exitCode = status;
});
