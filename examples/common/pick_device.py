"""Chooses an OpenCL device for a Python program, by the rules of pick_device.hpp."""

import contextlib
import os

import pyopencl as cl


def describe(device: cl.Device) -> str:
    return f"{device.name} ({device.platform.name}, driver {device.driver_version})"


def all_devices() -> list[cl.Device]:
    devices: list[cl.Device] = []
    with contextlib.suppress(cl.Error):  # There is no platform.
        for platform in cl.get_platforms():
            with contextlib.suppress(cl.Error):  # It has no device.
                devices += platform.get_devices()
    return devices


def pick_device(wanted: str | None = None) -> cl.Device:
    """`wanted` is "gpu", "cpu", a number or part of a description. Without it, CLPRIM_DEVICE says, or a GPU wins."""
    devices = all_devices()
    if not devices:
        raise LookupError(
            "no OpenCL device was found. Install your GPU's OpenCL driver, or PoCL to run on the CPU "
            "(Debian and Ubuntu: apt install pocl-opencl-icd)"
        )
    wanted = wanted or os.environ.get("CLPRIM_DEVICE")
    key = (wanted or "gpu").lower()
    kind = {"gpu": cl.device_type.GPU, "cpu": cl.device_type.CPU}.get(key)
    is_number = key.isdigit() and len(key) <= 2
    for number, device in enumerate(devices):
        if device.type & kind if kind else key == str(number) if is_number else key in describe(device).lower():
            return device
    if not wanted:
        return devices[0]
    listed = "".join(f"\n  {number}: {describe(device)}" for number, device in enumerate(devices))
    raise LookupError(f'no OpenCL device matches "{wanted}". The devices are:{listed}')
