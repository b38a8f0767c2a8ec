import { certificates, renewCertificates } from '../../../operations/certs.js';
import { rotateCertificates } from '../../../operations/rotate.js';
import { carryOut } from '../../change.js';
import { readSpec, readSpecOrName } from '../../files.js';
import { suggestion } from '../../hints.js';
import type { Invocation } from '../../invocation.js';
import { certificatesView } from '../../view/certificates.js';

export async function certsCommand(cli: Invocation): Promise<void> {
  cli.result(await certificates(await readSpecOrName(cli), cli.options), certificatesView);
}

export async function renewCommand(cli: Invocation): Promise<void> {
  cli.progress.trail = true;
  cli.result(await renewCertificates(await readSpec(cli), cli.options), certificatesView);
}

export async function rotateKeysCommand(cli: Invocation): Promise<number> {
  cli.startStream();
  const spec = await readSpec(cli);
  const wording = {
    question: `Rotate the keys of ${spec.name}? Every kubeconfig made so far stops working.`,
    unchanged: 'Nothing was rotated.',
    done: (time: string): string =>
      `${spec.name} has new keys, after ${time}.\nNext: ${suggestion(cli.flags, 'kubeconfig --merge')}`,
  };
  return carryOut(cli, wording, (options) => rotateCertificates(spec, options));
}
