// Builds a cluster with the library, and refuses any plan that would destroy something.
// After `npm run build`: node examples/library.mjs cluster.yaml [machines]
import { apply, loadSpec, OverkubeError } from 'overkube';

const [file = 'cluster.yaml', until] = process.argv.slice(2);
const stop = new AbortController();
process.once('SIGINT', () => stop.abort());

try {
  const { spec, env } = await loadSpec([file]);
  const { plan, changed } = await apply(spec, {
    env,
    until,
    signal: stop.signal,
    confirm: ({ changes }) => changes.every(({ action }) => action === 'create' || action === 'update'),
    onEvent: (event) => {
      if (event.type === 'task' && event.state === 'done') console.error(`${event.node ?? spec.name}: ${event.title}`);
    },
  });
  console.log(`${plan.cluster}: ${plan.changes.length} changes, ${changed ? 'applied' : 'not applied'}`);
} catch (error) {
  if (!(error instanceof OverkubeError)) throw error;
  console.error(`${error.code}: ${error.message}`, ...error.problems.map(({ message }) => `\n  ${message}`));
  process.exitCode = 1;
}
