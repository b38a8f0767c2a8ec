// The agent's program, as scripts/build.mjs leaves it. From this folder, the path is the same in src/ and in dist/.
import { readFileSync } from 'node:fs';

const read = (name: string): Buffer => readFileSync(new URL(`../../dist/agent/${name}`, import.meta.url));

/** Of the code before it is compressed, which is the same under every Node.js. */
export function bundleDigest(): string {
  return read('digest').toString();
}

/** In base64, by the names that the pod has them under. */
export function bundleFiles(): Record<string, string> {
  return Object.fromEntries(['main.cjs', 'bundle.br'].map((name) => [name, read(name).toString('base64')]));
}
