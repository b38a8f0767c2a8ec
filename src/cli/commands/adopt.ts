import { adopt } from '../../operations/adopt.js';
import { carryOut } from '../change.js';
import { readSpec } from '../files.js';
import { suggestion } from '../hints.js';
import type { Invocation } from '../invocation.js';

export async function adoptCommand(cli: Invocation): Promise<number> {
  cli.startStream();
  const spec = await readSpec(cli);
  const wording = {
    question: `Adopt this cluster as ${spec.name}? Each node is drained once.`,
    unchanged: `${spec.name} is overkube's already.`,
    done: (time: string): string =>
      `${spec.name} is adopted, after ${time}.\nFor its add-ons and its store of backups, go on with: ${suggestion(cli.flags, 'apply')}`,
  };
  return carryOut(cli, wording, (options) => adopt(spec, options));
}
