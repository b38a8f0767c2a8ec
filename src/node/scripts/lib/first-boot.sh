# Until its end, cloud-init may still be setting up package sources, routes and whatever the cloud's vendor adds.
has_booted() { [ ! -e /run/cloud-init/enabled ] || [ -e /run/cloud-init/result.json ]; }

await_first_boot() { within 600 has_booted; }
