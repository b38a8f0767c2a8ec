import { expect, test } from 'vitest';
import { moveEtcdIntoPod } from '../../../src/node/adoption/take-over.js';
import { Machine } from '../bash.js';

const MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';
const SETTINGS = '/etc/overkube/etcd-service.env';

/** Its service takes a snapshot only when told to after each entry, and its pod runs or crashes. */
function controller({ podRuns }) {
  const machine = new Machine();
  const { root } = machine;
  const later = `touch -d '1 hour'`;
  for (const path of ['/var/lib/overkube/etcd-service-keys', '/enabled', '/var/lib/etcd/member/snap/db'])
    machine.write(path);
  machine.write('/var/log/pods/kube-system_etcd-a/etcd/.keep');
  machine.write('/etc/containerd/config.toml', 'sandbox_image = "pause"\n');
  machine.program('kubeadm', 'echo "  image: etcd" >"$KUBEADM_INIT_DRYRUN_DIR/etcd.yaml"');
  machine.program('etcdctl');
  machine.program(
    'systemctl',
    `case $1 in
      is-enabled) [ -e ${root}/enabled ] ;;
      enable) touch ${root}/enabled ;;
      restart) ! grep -q COUNT=1 ${root}${SETTINGS} || ${later} ${root}/var/lib/etcd/member/snap/1.snap ;;
      disable) rm ${root}/enabled; ${podRuns} || ${later} ${root}/var/log/pods/kube-system_etcd-a/etcd/{0,1}.log ;;
    esac`,
  );
  machine.program(
    'ctr',
    `${podRuns} && [ -e ${root}${MANIFEST} ] || exit 0
    if [ $3 = tasks ]; then echo 'id 1 RUNNING'; else echo id; fi`,
  );
  return machine;
}

const ofSystemd = (machine) =>
  machine.calls().flatMap((call) => /^systemctl (restart|stop|disable|enable)/.exec(call)?.[1] ?? []);

test('the service takes a snapshot without v2, and stays enabled until its pod is there', async () => {
  const machine = controller({ podRuns: true });
  await moveEtcdIntoPod(machine);
  expect(ofSystemd(machine)).toEqual(['restart', 'stop', 'disable']);
  expect(machine.text(SETTINGS)).toContain('ETCD_ENABLE_V2=false');
  expect(machine.has(MANIFEST)).toBe(true);
});

test('a member that has moved is never put back, since its data may be of a later minor', async () => {
  const machine = controller({ podRuns: true });
  await moveEtcdIntoPod(machine);
  machine.calls();
  machine.program('ctr');
  await moveEtcdIntoPod(machine);
  expect([ofSystemd(machine), machine.has(MANIFEST)]).toEqual([[], true]);
});

test('a pod that crashes gives way to the service again, with its own number of entries for a snapshot', async () => {
  const machine = controller({ podRuns: false });
  await expect(moveEtcdIntoPod(machine)).rejects.toThrow(/its service runs again/);
  expect(ofSystemd(machine).slice(-2)).toEqual(['enable', 'restart']);
  expect(machine.has(MANIFEST)).toBe(false);
  expect(machine.text(SETTINGS)).not.toContain('SNAPSHOT');
});

test("kubeadm's own etcd is left alone", async () => {
  const machine = new Machine();
  await moveEtcdIntoPod(machine);
  expect(machine.calls()).toEqual([]);
});
