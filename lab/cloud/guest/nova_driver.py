"""Nova virt driver of the lab (compute_driver = lab.LabDriver).

A server whose image has the property lab_node, which names a node image, is a real machine,
started through node_runner.py. Any other server is only a record, as with the fake driver.
"""

import io
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable

from nova import context as nova_context
from nova import exception
from nova.api.metadata import base as metadata
from nova.compute import power_state, task_states
from nova.image import glance
from nova.network import model, neutron
from nova.objects import Instance
from nova.virt import configdrive, driver, fake, hardware

Context = nova_context.RequestContext

RECORDS = "/lab/nova/servers.json"
DRIVES = "/lab/drives"
RUNNER = "/lab/run/node-runner.sock"


def ask_runner(**request: object) -> str:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(RUNNER)
        connection.sendall(json.dumps(request).encode() + b"\n")
        reply = json.loads(connection.makefile("rb").readline())
    if not reply["ok"]:
        raise exception.NovaException(f"node {request['action']} failed: {reply['output'][-600:]}")
    return reply["output"]


def link_exists(name: str) -> bool:
    return os.path.exists(f"/sys/class/net/{name}")


def plug(vif: model.VIF) -> None:
    # Neutron's agent sees the new link, makes the bridge, loads the security group and
    # marks the port ACTIVE. Joining the bridge is Nova's part, and comes last.
    tap, bridge = vif["devname"], vif["network"]["bridge"]
    ports = neutron.get_client(nova_context.get_admin_context(), admin=True)
    end = time.monotonic() + fake.CONF.vif_plugging_timeout
    while not (link_exists(bridge) and ports.show_port(vif["id"])["port"]["status"] == "ACTIVE"):
        if time.monotonic() > end:
            raise exception.VirtualInterfaceCreateException()
        time.sleep(0.3)
    subprocess.run(["ip", "link", "set", tap, "mtu", str(vif["network"]["meta"]["mtu"]), "master", bridge], check=True)


def node_image(instance: Instance) -> str | None:
    # image_meta drops properties that Nova does not know; system_metadata keeps them.
    return instance.system_metadata.get("image_lab_node")


def data_volumes(instance: Instance, block_device_info: dict | None) -> list[str]:
    return [
        mapping["connection_info"]["data"]["volume_id"]
        for mapping in driver.block_device_info_get_mapping(block_device_info)
        if mapping["mount_device"] != instance.root_device_name
    ]


def write_config_drive(
    instance: Instance, network_info: model.NetworkInfo, files: list, admin_password: str | None
) -> None:
    drive = os.path.join(DRIVES, instance.uuid)
    shutil.rmtree(drive, ignore_errors=True)
    os.makedirs(drive)
    if not configdrive.required_by(instance):
        return
    # Nova announces DHCP for any subnet with enable_dhcp. The lab has no DHCP agent, so the
    # hint is dropped from a copy, and network_data.json then carries static addresses.
    static = model.NetworkInfo.hydrate(network_info.json())
    for vif in static:
        for subnet in vif["network"]["subnets"]:
            subnet["meta"].pop("dhcp_server", None)
            # As a cloud's DHCP server would, name a resolver where the subnet has none.
            subnet["dns"] = subnet["dns"] or [model.IP(address=os.environ["SERVICES"], type="dns")]
    source = metadata.InstanceMetadata(
        instance,
        content=files,
        network_info=static,
        extra_md={"admin_pass": admin_password} if admin_password else None,
    )
    for name, data in source.metadata_for_config_drive():
        path = os.path.join(drive, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(data if isinstance(data, bytes) else data.encode())


class LabDriver(fake.FakeDriver):
    def init_host(self, host: str) -> None:
        """The fake driver forgets its servers on restart; this one reads them back."""
        super().init_host(host)
        self.taps: dict[str, str] = {}  # server id -> host end of its first link, for real machines only
        if os.path.exists(RECORDS):
            with open(RECORDS) as file:
                for uuid, (name, state, tap) in json.load(file).items():
                    self.instances[uuid] = fake.FakeInstance(name, state, uuid)
                    if tap:
                        self.taps[uuid] = tap

    def _save(self) -> None:
        with open(RECORDS + ".new", "w") as file:
            json.dump(
                {uuid: [record.name, record.state, self.taps.get(uuid)] for uuid, record in self.instances.items()},
                file,
            )
        os.replace(RECORDS + ".new", RECORDS)

    def _boot(self, instance: Instance, network_info: model.NetworkInfo, block_device_info: dict | None) -> None:
        ask_runner(
            action="start",
            id=instance.uuid,
            image=node_image(instance),
            ifname=",".join(vif["devname"] for vif in network_info),
            mac=",".join(vif["address"] for vif in network_info),
            vcpus=instance.flavor.vcpus,
            memory=instance.flavor.memory_mb,
            volumes=data_volumes(instance, block_device_info),
        )
        for vif in network_info:
            plug(vif)

    def spawn(
        self,
        context: Context,
        instance: Instance,
        image_meta: object,
        injected_files: list,
        admin_password: str | None,
        allocations: dict,
        network_info: model.NetworkInfo,
        block_device_info: dict | None = None,
        power_on: bool = True,
        accel_info: list | None = None,
    ) -> None:
        if node_image(instance):
            if not network_info:
                raise exception.BuildAbortException(instance_uuid=instance.uuid, reason="a lab node needs a port")
            self.taps[instance.uuid] = network_info[0]["devname"]
            write_config_drive(instance, network_info, injected_files, admin_password)
            if power_on:
                self._boot(instance, network_info, block_device_info)
        super().spawn(
            context,
            instance,
            image_meta,
            injected_files,
            admin_password,
            allocations,
            network_info,
            block_device_info,
            power_on,
            accel_info,
        )
        self._save()

    # Rebuild needs no method: Nova's default is power_off, destroy, spawn.
    def destroy(
        self, context: Context, instance: Instance, network_info: model.NetworkInfo | None, *_: object, **__: object
    ) -> None:
        if instance.uuid in self.taps:
            ask_runner(action="stop", id=instance.uuid, keep=False)
            shutil.rmtree(os.path.join(DRIVES, instance.uuid), ignore_errors=True)
            self.taps.pop(instance.uuid, None)
        for vif in network_info or []:
            self._interfaces.pop(vif["id"], None)
        self.instances.pop(instance.uuid, None)
        self._save()

    def power_off(self, instance: Instance, timeout: int = 0, retry_interval: int = 0) -> None:
        if instance.uuid in self.taps:
            ask_runner(action="stop", id=instance.uuid, keep=True)
        super().power_off(instance, timeout, retry_interval)
        self._save()

    def power_on(
        self,
        context: Context,
        instance: Instance,
        network_info: model.NetworkInfo,
        block_device_info: dict | None = None,
        *_: object,
        **__: object,
    ) -> None:
        if instance.uuid in self.taps and not link_exists(self.taps[instance.uuid]):
            self._boot(instance, network_info, block_device_info)
        super().power_on(context, instance, network_info)
        self._save()

    def reboot(
        self,
        context: Context,
        instance: Instance,
        network_info: model.NetworkInfo,
        reboot_type: str,
        block_device_info: dict | None = None,
        *_: object,
        **__: object,
    ) -> None:
        self.power_off(instance)
        self.power_on(context, instance, network_info, block_device_info)

    def snapshot(
        self, context: Context, instance: Instance, image_id: str, update_task_state: Callable[..., None]
    ) -> None:
        """The disk stays with the node scripts, and Glance gets a placeholder that names it."""
        update_task_state(task_state=task_states.IMAGE_PENDING_UPLOAD)
        properties = {}
        if instance.uuid in self.taps:
            properties["lab_node"] = f"snapshot-{image_id}"
            ask_runner(action="snapshot", id=instance.uuid, name=properties["lab_node"])
        update_task_state(task_state=task_states.IMAGE_UPLOADING, expected_state=task_states.IMAGE_PENDING_UPLOAD)
        image = {"disk_format": "raw", "container_format": "bare", "properties": properties}
        glance.API().update(context, image_id, image, io.BytesIO(bytes(1024)))

    def resume_state_on_host_boot(
        self, context: Context, instance: Instance, network_info: model.NetworkInfo, block_device_info: dict | None
    ) -> None:
        self.power_on(context, instance, network_info, block_device_info)

    def _change_disk(self, action: str, connection_info: dict, instance: Instance) -> None:
        if instance.uuid in self.taps:
            ask_runner(action=action, id=instance.uuid, volume=connection_info["data"]["volume_id"])

    def attach_volume(
        self, context: Context, connection_info: dict, instance: Instance, *_: object, **__: object
    ) -> None:
        self._change_disk("attach", connection_info, instance)

    def detach_volume(
        self, context: Context, connection_info: dict, instance: Instance, *_: object, **__: object
    ) -> None:
        self._change_disk("detach", connection_info, instance)

    def extend_volume(self, context: Context, connection_info: dict, instance: Instance, requested_size: int) -> None:
        self._change_disk("grow", connection_info, instance)

    def get_info(self, instance: Instance, use_cache: bool = True) -> hardware.InstanceInfo:
        info = super().get_info(instance, use_cache)
        if instance.uuid in self.taps and not link_exists(self.taps[instance.uuid]):
            info.state = power_state.SHUTDOWN
        return info

    def get_console_output(self, context: Context, instance: Instance) -> bytes | str:
        if instance.uuid in self.taps:
            return ask_runner(action="console", id=instance.uuid).encode()  # Nova takes a str for Latin-1
        return super().get_console_output(context, instance)
