import { membersOf } from '../../model/members.js';
import { filesOf, readSpec } from '../files.js';
import type { Invocation } from '../invocation.js';
import { plural } from '../view/text.js';

export async function validateCommand(cli: Invocation): Promise<void> {
  const spec = await readSpec(cli, { needs: 'everything' });
  const missing = (['name', 'kubernetes'] as const).filter((key) => spec[key] === undefined);
  if (missing.length > 0) cli.progress.warn(`plan and apply will also need a value for ${missing.join(' and ')}.`);
  const files = filesOf(cli);
  const size = spec.name === undefined ? '' : `: ${spec.name} has ${plural(membersOf(spec).length, 'node')}`;
  cli.print(`${files.join(', ')} ${files.length > 1 ? 'are' : 'is'} valid${size}.`);
}
