import { type Rule, securityRules } from '../../src/model/security.js';
import { specSchema } from '../../src/spec/schema.js';

export const NODE_CIDR = '10.0.0.0/16';

/** The security rules of a default cluster, so that every contender makes the same ones. */
export const RULES: Rule[] = securityRules(specSchema.parse({}), {
  cidr: NODE_CIDR,
  endpoint: 'virtual-ip',
  direct: false,
});
