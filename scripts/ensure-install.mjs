// Lets `npm test` work on a fresh clone, and after a pull that changed the lock file.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changed = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changed('node_modules/.package-lock.json') < changed('package-lock.json')) {
  execFileSync('npm', ['ci', '--ignore-scripts'], { stdio: 'inherit' });
}
