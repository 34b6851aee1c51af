"""Operations wait on their arrays' events, add their own, and never block."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest
from arrays import blank, put, same

import clprim

COMPLETE = cl.command_execution_status.COMPLETE


@pytest.fixture
def gate(queue: cl.CommandQueue) -> Iterator[cl.UserEvent]:
    event = cl.UserEvent(queue.context)
    yield event
    if event.command_execution_status != COMPLETE:
        event.set_status(COMPLETE)


@pytest.mark.parametrize("holder", ["input", "output", "device_count", "wait_for"])
def test_an_operation_waits(ws: clprim.Workspace, queue: cl.CommandQueue, gate: cl.UserEvent, holder: str) -> None:
    x, out, count = blank(queue, 3, np.uint32), blank(queue, 3, np.uint32), put(queue, 3, np.uint32)
    wait_for: list[cl.Event] = []
    {"input": x.events, "output": out.events, "device_count": count.events, "wait_for": wait_for}[holder].append(gate)
    ws.inclusive_scan(x, out=out, device_count=count, wait_for=iter(wait_for))
    queue.flush()

    # A scan that did not wait would have seen zeros.
    other = cl.CommandQueue(queue.context)
    assert isinstance(x.base_data, cl.Buffer)
    cl.enqueue_copy(other, x.base_data, np.array([1, 2, 3], np.uint32), dst_offset=x.offset)
    other.finish()  # A blocking write may return before it has reached the buffer.
    assert out.events[-1].command_execution_status > cl.command_execution_status.RUNNING
    gate.set_status(COMPLETE)
    assert same(out.with_queue(other), [1, 3, 6])  # Only the output's event orders this read.


def test_another_workspaces_result_is_waited_on(
    ws: clprim.Workspace, queue: cl.CommandQueue, gate: cl.UserEvent
) -> None:
    other = clprim.Workspace(cl.CommandQueue(queue.context))
    x, middle = put(queue, [1, 1, 1], np.uint32), blank(queue, 3, np.uint32)
    ws.inclusive_scan(x, out=middle, wait_for=[gate])
    queue.flush()
    sums = other.inclusive_scan(middle)
    other.queue.flush()
    time.sleep(0.05)  # Time for a scan that did not wait to read the zeros.
    gate.set_status(COMPLETE)
    assert same(sums, [1, 3, 6])


def test_the_result_of_a_failed_operation_is_refused(queue: cl.CommandQueue) -> None:
    if queue.device.platform.name == "Intel(R) OpenCL":
        pytest.skip("Intel's CPU runtime reports the commands that it ended as complete")
    own_queue = cl.CommandQueue(cl.Context([queue.device]))  # A driver may give up the whole context.
    ws, failing = clprim.Workspace(own_queue), cl.UserEvent(own_queue.context)
    x, unwritten = put(own_queue, [1, 2], np.uint32), blank(own_queue, 2, np.uint32)
    own_queue.finish()
    ws.inclusive_scan(x, out=unwritten, wait_for=[failing])
    failing.set_status(cl.status_code.OUT_OF_RESOURCES)
    own_queue.flush()
    with pytest.raises(cl.Error):
        unwritten.events[-1].wait()

    with pytest.raises(clprim.Error, match="previous operation failed"):
        ws.inclusive_scan(x)
    with pytest.raises(clprim.Error, match="has already failed"):
        ws.inclusive_scan(unwritten)


def test_outputs_and_their_parents_get_the_event(ws: clprim.Workspace, queue: cl.CommandQueue) -> None:
    flags, parent = put(queue, [0, 1], np.uint32), blank(queue, 4, np.uint32)
    _, count = ws.compact_indices(flags, out=(parent[2:], None))
    assert not flags.events
    assert len(parent.events) == 1
    assert parent.events == count.events


def test_a_long_run_neither_blocks_nor_piles_up_events(
    ws: clprim.Workspace, queue: cl.CommandQueue, gate: cl.UserEvent
) -> None:
    x = blank(queue, 2, np.uint32)
    assert isinstance(x.base_data, cl.Buffer)
    host = np.array([1, 0], np.uint32)
    x.add_event(cl.enqueue_copy(queue, x.base_data, host, dst_offset=x.offset, wait_for=[gate], is_blocking=False))
    for _ in range(100):
        ws.inclusive_scan(x, out=x)
    assert len(x.events) <= 3
    gate.set_status(COMPLETE)
    assert same(x, [1, 100])


def test_no_reference_is_leaked(ws: clprim.Workspace, queue: cl.CommandQueue) -> None:
    x = cla.to_device(queue, np.ones(4, np.uint32))
    assert isinstance(x.base_data, cl.Buffer)
    event = ws.inclusive_scan(x).events[0]
    for _ in range(50):
        ws.inclusive_scan(x, wait_for=[event])
    queue.finish()
    # A driver may drop its own last reference a moment after the queue is done.
    assert x.base_data.reference_count <= 3
    assert event.reference_count == 1


def test_close_lets_other_threads_run(queue: cl.CommandQueue, gate: cl.UserEvent) -> None:
    ws = clprim.Workspace(queue)
    sums = ws.inclusive_scan(put(queue, [1, 2], np.uint32), wait_for=[gate])
    with ThreadPoolExecutor(1) as pool:
        closing = pool.submit(ws.close)
        assert not wait([closing], timeout=0.05).done
        gate.set_status(COMPLETE)
        closing.result()
    assert same(sums, [1, 3])


def test_threads_take_turns_on_one_workspace(ws: clprim.Workspace, queue: cl.CommandQueue) -> None:
    def total(value: int) -> int:
        return int(ws.reduce(put(queue, [value] * 10, np.uint32)).get())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(200))) == list(range(0, 2000, 10))
