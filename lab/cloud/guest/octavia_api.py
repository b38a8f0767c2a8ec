"""Octavia's own API as a WSGI application, with the lab's back end in the place of the provider `amphora`.

The API records each change as PENDING, and balancers.py carries it out, so this driver only accepts or refuses.
"""

import sys

from octavia.api import app
from octavia.api.drivers.amphora_driver.v2 import driver as amphora
from octavia_lib.api.drivers import data_models, exceptions, provider_base

PROTOCOLS = ("TCP", "HTTP", "HTTPS")


class Driver(provider_base.ProviderDriver):
    def accept(self, *_: object) -> None:
        pass

    def listener_create(self, listener: data_models.Listener) -> None:
        if listener.protocol not in PROTOCOLS:
            fault = f"The lab balances only {', '.join(PROTOCOLS)}."
            raise exceptions.UnsupportedOptionError(user_fault_string=fault, operator_fault_string=fault)

    def loadbalancer_create(self, loadbalancer: data_models.LoadBalancer) -> None:
        for listener in loadbalancer.listeners or []:
            self.listener_create(listener)

    loadbalancer_update = loadbalancer_delete = loadbalancer_failover = accept
    listener_update = listener_delete = accept
    pool_create = pool_update = pool_delete = accept
    member_create = member_update = member_delete = member_batch_update = accept
    health_monitor_create = health_monitor_update = health_monitor_delete = accept


amphora.AmphoraProviderDriver = Driver
application = app.setup_app(argv=sys.argv)
