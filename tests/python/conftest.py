import pyopencl as cl
import pytest
from pick_device import describe, pick_device

import clprim


def pytest_report_header() -> list[str]:
    return [f"device: {describe(pick_device())}", f"clprim: {clprim.__file__}"]


@pytest.fixture(scope="session")
def queue() -> cl.CommandQueue:
    return cl.CommandQueue(cl.Context([pick_device()]))


@pytest.fixture(scope="session")
def ws(queue: cl.CommandQueue) -> clprim.Workspace:
    """Shared, so that each program is built once."""
    return clprim.Workspace(queue)
