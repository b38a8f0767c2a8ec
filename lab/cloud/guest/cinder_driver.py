"""Cinder's own fake driver, except that making a volume from an image and growing one succeed."""

from cinder.tests.fake_driver import FakeLoggingVolumeDriver


class Driver(FakeLoggingVolumeDriver):
    def copy_image_to_volume(self, *args: object, **kwargs: object) -> None:
        pass

    def extend_volume(self, *args: object, **kwargs: object) -> None:
        pass
