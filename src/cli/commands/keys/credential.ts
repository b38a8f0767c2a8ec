import { rotateCredential } from '../../../operations/credential.js';
import { readSpec } from '../../files.js';
import type { Invocation } from '../../invocation.js';

export async function rotateCommand(cli: Invocation): Promise<void> {
  cli.startStream();
  const spec = await readSpec(cli);
  cli.progress.trail = !cli.flags.json;
  await rotateCredential(spec, cli.options);
  cli.conclude({ changed: true }, `${spec.name} now uses its new credential.`);
}
