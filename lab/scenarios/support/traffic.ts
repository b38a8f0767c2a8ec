import assert from 'node:assert/strict';
import type { Cluster, LiveNode } from './cluster.js';
import { deployWeb, disruptionBudget } from './kubernetes.js';
import { onNode } from './lab.js';
import { log } from './scenario.js';

const RECORD = '/var/tmp/traffic.log';
const CLIENT = `
import sys, time, urllib.request
while True:
    try:
        urllib.request.urlopen(sys.argv[1], timeout=10).read()
        print("ok", flush=True)
    except Exception as error:
        print(time.strftime("%T"), repr(error), flush=True)
    time.sleep(0.25)
`;

/**
 * Deploys a well-behaved Service of two replicas with a disruption budget, and polls it from a node that will not
 * reboot. The client is no pod, so no drain stops it. Gives the check that no request has failed so far.
 */
export async function startTraffic(
  cluster: Cluster,
  from: Pick<LiveNode, 'serverId' | 'exec'>,
  podSpec: object = {},
): Promise<() => Promise<void>> {
  await deployWeb(cluster, 'web', 2, podSpec);
  await cluster.create(disruptionBudget('web', 'web', 1));
  const { clusterIP } = (await cluster.get<{ spec: { clusterIP: string } }>('service', 'web')).spec;
  const url = `http://${clusterIP}/`;
  await onNode(
    from.serverId,
    `cat >/var/tmp/traffic.py
    curl -fsS --retry 30 --retry-delay 1 --retry-all-errors --max-time 5 ${url}
    systemd-run --unit traffic --property StandardOutput=file:${RECORD} python3 /var/tmp/traffic.py ${url}`,
    { input: CLIENT },
  );
  return async () => {
    assert.equal((await from.exec('systemctl is-active traffic || true')).trim(), 'active', 'the client has stopped');
    const answers = (await from.exec(`cat ${RECORD}`)).trim().split('\n');
    const failed = answers.filter((answer) => answer !== 'ok');
    log(`${answers.length} requests, ${failed.length} failed`);
    assert.deepEqual(failed, []);
    assert.ok(answers.length >= 20, 'too few requests to tell');
  };
}
