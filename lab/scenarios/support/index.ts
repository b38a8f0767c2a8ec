export * from './cluster.js';
export * from './kubernetes.js';
export * from './lab.js';
export * from './port.js';
export * from './process.js';
export * from './proxy.js';
export * from './scenario.js';
export * from './traffic.js';
