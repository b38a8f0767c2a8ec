import { readText } from '../../config/read-file.js';
import { OverkubeError } from '../../core/errors.js';
import { isFields, parseJson } from '../../core/json.js';
import { apply } from '../../operations/apply.js';
import type { SavedPlan } from '../../operations/types.js';
import { carryOut } from '../change.js';
import { suggestion } from '../hints.js';
import type { Invocation } from '../invocation.js';
import { planOptions, readSpecToPlan } from '../planning.js';

/** `apply` checks what it holds. */
async function readPlan(path: string): Promise<SavedPlan> {
  const value = parseJson(await readText(path));
  if (isFields(value)) return value as unknown as SavedPlan;
  throw new OverkubeError('input', `${path} is no saved plan.`, { hint: 'Make one with `overkube plan --out FILE`.' });
}

export async function applyCommand(cli: Invocation): Promise<number> {
  cli.startStream();
  const plan = cli.flags.plan === undefined ? undefined : await readPlan(cli.flags.plan);
  const spec = await readSpecToPlan(cli, cli.flags.strict || plan?.basis?.strict);
  const { until = plan?.basis?.until, only = plan?.only } = cli.flags;
  const part = only && [only].flat().join(', ');
  const next = suggestion(cli.flags, 'apply');
  const wording = {
    question: 'Apply these changes?',
    unchanged: part ? `No changes for ${part}.` : `No changes: ${spec.name} is as the file says.`,
    done: (time: string): string =>
      part || until
        ? `The ${part ? `changes to ${part} are made` : `machines of ${spec.name} are ready`}, after ${time}.\nGo on with: ${next}`
        : `${spec.name} is ready, after ${time}.\nUse it with: ${suggestion(cli.flags, 'kubeconfig --merge')}`,
  };
  return carryOut(cli, wording, (options) => {
    const onPlan: typeof options.onPlan = (running) => {
      if (plan)
        cli.resume = `The saved plan is spent. Go on from a new one: ${suggestion(cli.flags, 'plan --out FILE')}`;
      return options.onPlan(running);
    };
    return apply(spec, { ...options, ...planOptions(cli), plan, onPlan });
  });
}
