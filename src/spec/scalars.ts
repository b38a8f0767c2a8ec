// Values as people type them: `"3"` is 3, `yes` is true, and an all-digit id is text.
import ipaddr from 'ipaddr.js';
import { z } from 'zod';

export const MAX_COUNT = 5000;

export function asText<T extends z.ZodType>(schema: T): z.ZodType<z.output<T>> {
  return z.preprocess(
    (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
    schema,
  );
}

/** Any text, over several lines if need be. */
export const text = asText(z.string());

export const line = asText(
  z
    .string()
    .min(1, 'must not be empty')
    .max(4096)
    .regex(/^\P{Cc}*$/u, 'must be one line, without control characters'),
);

export function matching(pattern: RegExp, expected: string): z.ZodType<string> {
  return asText(z.string().regex(pattern, `must be ${expected}`));
}

/** One of some words, in any letter case. */
export function keyword<const T extends string>(...words: [T, ...T[]]): z.ZodType<T> {
  return z.preprocess((value) => (typeof value === 'string' ? value.toLowerCase() : value), z.enum(words));
}

export function integer(min: number, max: number): z.ZodType<number> {
  return z.preprocess(
    (value) => (typeof value === 'string' && /^[+-]?\d+(\.0+)?$/.test(value.trim()) ? Number(value) : value),
    z
      .int({ error: 'must be a whole number' })
      .min(min, `must be at least ${min}`)
      .max(max, `must be at most ${max.toLocaleString('en-US')}`),
  );
}

export const flag = z.preprocess(
  (value) => {
    if (/^(true|yes|on|1)$/i.test(String(value))) return true;
    return /^(false|no|off|0)$/i.test(String(value)) ? false : value;
  },
  z.boolean({ error: 'must be true or false' }),
);

export const ipAddress = asText(
  z.string().refine((value) => ipaddr.IPv4.isValidFourPartDecimal(value), 'must be an IPv4 address'),
);

function isRange(value: string): boolean {
  return (
    ipaddr.IPv4.isValidCIDRFourPartDecimal(value) && value.startsWith(`${ipaddr.IPv4.networkAddressFromCIDR(value)}/`)
  );
}

export const cidr = asText(
  z.string().refine(isRange, 'must be an IPv4 range that starts at its first address, such as 10.0.0.0/24'),
);

function isIpv6Range(value: string): boolean {
  if (!/^[\da-f:]+\/\d{1,3}$/i.test(value) || !ipaddr.IPv6.isValidCIDR(value)) return false;
  return ipaddr.IPv6.networkAddressFromCIDR(value).toString() === ipaddr.IPv6.parseCIDR(value)[0].toString();
}

/** In its one short form, as Neutron and Kubernetes give it back. */
export const ipv6Cidr = asText(
  z
    .string()
    .refine(isIpv6Range, 'must be an IPv6 range that starts at its first address, such as fd00:1::/64')
    .overwrite((value) => (isIpv6Range(value) ? ipaddr.IPv6.parseCIDR(value).toString() : value)),
);

export const hostOrAddress = matching(
  /^[A-Za-z0-9]([A-Za-z0-9.-]{0,251}[A-Za-z0-9])?$/,
  'a host name or an IPv4 address',
);

export const dnsLabel = matching(
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
  'up to 63 lower-case letters, digits and inner hyphens',
);

export const httpUrl = asText(z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }).regex(/^[!-~]+$/));

export const publicKey = matching(
  /^(ssh|ecdsa|sk)-[\w@.-]+ [A-Za-z0-9+/]+={0,2}( \P{Cc}*)?$/u,
  'an SSH public key on one line, such as the content of id_ed25519.pub',
);

/** Settings that go to another program as they are, so that their YAML types are kept. */
export const passThrough = z.record(z.string(), z.json());
