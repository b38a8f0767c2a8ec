import { OverkubeError } from '../../core/errors.js';
import type { Host } from '../access/host.js';
import { script } from '../access/script.js';

/** A self-signed certificate for a server or a client in the cluster, and its key, as PEM. */
export async function makeCertificate(host: Host, dnsName: string): Promise<{ certificate: string; key: string }> {
  const text = await host.read('make a certificate', script('addons/make-certificate', { dns_name: dnsName }));
  const block = (label: string): string => {
    const [found] = new RegExp(`-----BEGIN ${label}-----[^-]+-----END ${label}-----`).exec(text) ?? [];
    if (!found) throw new OverkubeError('host', `openssl on ${host.name} made no ${label.toLowerCase()}.`);
    return `${found}\n`;
  };
  return { certificate: block('CERTIFICATE'), key: block('PRIVATE KEY') };
}
