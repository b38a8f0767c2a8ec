"""launch.py NAME ARGS...: runs an OpenStack console script by its entry point.

Debian puts several of these commands in packages that also bring libvirt, Apache and init scripts.
"""

import gc
import sys
from importlib.metadata import distribution

# Each request makes so many objects that Python's default would collect garbage hundreds of times in it.
gc.set_threshold(100_000, 20, 20)

del sys.argv[0]
name = sys.argv[0]
package = "openstack-heat" if name.startswith("heat") else name.split("-")[0]
(entry,) = distribution(package).entry_points.select(group="console_scripts", name=name)
sys.exit(entry.load()())
