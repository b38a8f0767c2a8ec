"""launch.py NAME ARGS...: runs an OpenStack console script by its entry point.

Debian puts several of these commands in packages that also bring libvirt, Apache and init scripts.
"""

import sys
from importlib.metadata import distribution

del sys.argv[0]
name = sys.argv[0]
package = "openstack-heat" if name.startswith("heat") else name.split("-")[0]
(entry,) = distribution(package).entry_points.select(group="console_scripts", name=name)
sys.exit(entry.load()())
