import fc from 'fast-check';

fc.configureGlobal({ seed: Number(process.env.SEED ?? 20261225) });

// No test may reach the developer's own cloud, agent or proxy by accident.
for (const name of Object.keys(process.env)) {
  if (/^(OS_|SSH_AUTH_SOCK$|(https?|all|no)_proxy$)/i.test(name)) delete process.env[name];
}
