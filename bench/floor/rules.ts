import { type Rule, securityRules, WORLD } from '../../src/model/network/security.js';
import { DEFAULT_CIDR } from '../../src/spec/access.js';
import { specSchema } from '../../src/spec/schema.js';

/** The security rules of a default cluster, so that every contender makes the same ones. */
export const RULES: Rule[] = securityRules(specSchema.parse({}), {
  access: { ssh: [WORLD], api: [WORLD] },
  cidr: DEFAULT_CIDR,
  endpoint: 'virtual-ip',
  direct: false,
});
