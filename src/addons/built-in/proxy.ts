import { rangesOf } from '../../model/network/ranges.js';
import type { Foundation } from '../../model/state.js';
import type { Spec } from '../../spec/schema.js';

/** The variables that send a pod's calls to the cloud through the proxy, and those to the cluster past it. */
export function proxyVariables({ proxy, network }: Spec, foundation: Foundation | undefined): Record<string, string> {
  const https = proxy.https ?? proxy.http;
  if (https === undefined) return {};
  const ranges = [...rangesOf({ network }, 'serviceCidr'), ...rangesOf({ network }, 'podCidr')];
  const own = ['localhost', '127.0.0.1', '.svc', `.${network.dnsDomain}`, ...ranges];
  const direct = [...own, foundation?.endpoint.address ?? [], foundation?.cidr ?? [], ...proxy.noProxy].flat();
  return { ...(proxy.http && { HTTP_PROXY: proxy.http }), HTTPS_PROXY: https, NO_PROXY: direct.join(',') };
}
