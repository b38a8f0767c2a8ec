export { addonHandlers, credentialHandlers } from './actions.js';
export { agentStopHandlers, rotateAgentAccess } from './agent/access.js';
export { hasTraceOfAgent, observeAgentCredentials } from './agent/observe.js';
export type { AddonContext, AddonWork, CredentialContext } from './context.js';
export { rotateClusterCredential } from './credential/apply.js';

export { credentialOf } from './credential/keystone.js';
export { observeCredentials } from './credential/observe.js';
export { credentialDeletions, diffAddons } from './diff.js';
export { addonInputs, observeAddons } from './observe.js';
export type { ObservedAddons } from './observed.js';
