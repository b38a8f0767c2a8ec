// Heat on the exported template, driven over REST so that its slow command line is not held against it.
import type { Cluster } from '../../lab/scenarios/support/index.js';
import type { Contender } from '../contender.js';
import { logIn, poll, type Send } from '../floor/rest.js';

interface Stack {
  id: string;
  stack_status: string;
  stack_status_reason: string;
}

const NAME = 'bench';

async function find(send: Send): Promise<Stack | undefined> {
  return (await send<{ stacks: Stack[] }>('GET', 'orchestration', `/stacks?name=${NAME}`)).stacks[0];
}

function settle(send: Send, action: 'CREATE' | 'DELETE'): Promise<void> {
  const isDone = async (): Promise<boolean> => {
    const stack = await find(send);
    if (stack?.stack_status === `${action}_FAILED`) throw new Error(stack.stack_status_reason);
    return !stack || stack.stack_status === `${action}_COMPLETE`;
  };
  return poll('the stack', isDone, 1);
}

export async function heat(cluster: Cluster): Promise<Contender> {
  const template = (await cluster.run(['render', 'heat'], { show: undefined })).stdout;
  const environment = (await cluster.run(['render', 'heat', '--environment'], { show: undefined })).stdout;
  return {
    steps: {
      async create() {
        const send = await logIn();
        await send('POST', 'orchestration', '/stacks', { stack_name: NAME, template, environment });
        await settle(send, 'CREATE');
      },
    },
    async destroy() {
      const send = await logIn();
      const stack = await find(send);
      if (stack) await send('DELETE', 'orchestration', `/stacks/${NAME}/${stack.id}`);
      await settle(send, 'DELETE');
    },
  };
}
