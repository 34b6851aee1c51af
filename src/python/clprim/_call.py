"""Turns one operation's PyOpenCL arrays into buffers, offsets and waits.

Only what the library cannot see is checked here: dtypes, shapes and strides. It checks everything else itself.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TypeAlias, TypeVar

import pyopencl as cl
from pyopencl.array import Array

from . import _core
from ._errors import ArgumentError
from ._values import U32, DType, Shape, element_type, wrong_class

Place: TypeAlias = tuple[int, int]  # A buffer's handle, and an offset in elements.
Waits: TypeAlias = Iterable[cl.Event] | None
Result = TypeVar("Result")

# An output's list of events is pruned when it grows past this.
_MAX_EVENTS = 2


@lru_cache(maxsize=1024)
def _row_stride(shape: Shape, strides: Shape, itemsize: int) -> int | None:
    """Elements from one row of the last axis to the next, or None unless rows are packed and evenly spaced."""
    columns = shape[-1] if shape else 1
    if 0 in shape:
        return columns
    if columns > 1 and strides[-1] != itemsize:
        return None
    axes = [(length, stride) for length, stride in zip(shape[:-1], strides[:-1], strict=True) if length > 1]
    if not axes:
        return columns
    row_bytes = expected = axes[-1][1]
    for length, stride in reversed(axes):
        if stride != expected:
            return None
        expected *= length
    return row_bytes // itemsize if row_bytes > 0 and row_bytes % itemsize == 0 else None


def take_event(handle: int) -> cl.Event:
    """Takes over a reference that the compiled module returned."""
    return cl.Event.from_int_ptr(handle, False)


def _is_pending(event: cl.Event) -> bool:
    return bool(event.command_execution_status > cl.command_execution_status.COMPLETE)


class Call:
    """One operation's arguments. `lead` is the array that gives the element type, and the allocator of outputs."""

    __slots__ = ("_lead", "_lead_name", "_outputs", "_queue", "_waits", "operation")

    def __init__(self, operation: str, queue: cl.CommandQueue, name: str, lead: Array, wait_for: Waits) -> None:
        if not isinstance(lead, Array):
            raise wrong_class(operation, name, lead, "a pyopencl.array.Array")
        self.operation = operation
        self._queue = queue
        self._lead_name = name
        self._lead = lead
        self._outputs: list[Array] = []
        self._waits: list[cl.Event] = []
        if wait_for is not None:
            if not isinstance(wait_for, Iterable):
                raise wrong_class(operation, "wait_for", wait_for, "a list of events")
            for event in wait_for:
                if not isinstance(event, cl.Event):
                    raise wrong_class(operation, "each of wait_for", event, "a pyopencl.Event")
                self._waits.append(event)

    def element_type(self) -> _core.Type:
        return element_type(self.operation, self._lead_name, self._lead.dtype)

    def wrong_shape(self, name: str, array: Array, wanted: object) -> ValueError:
        return ValueError(f"{self.operation}: {name} has shape {array.shape}, but must have {wanted}")

    def wrong_strides(self, name: str, array: Array, wanted: str) -> ValueError:
        return ValueError(
            f"{self.operation}: {name} has strides {array.strides} for shape {array.shape}, but must {wanted}"
        )

    def check(self, name: str, array: Array, dtype: DType, shape: Shape | None = None) -> None:
        """A shape of () stands for any shape with one element."""
        if not isinstance(array, Array):
            raise wrong_class(self.operation, name, array, "a pyopencl.array.Array")
        if array.dtype != dtype:
            raise TypeError(f"{self.operation}: {name} has dtype {array.dtype}, but must have {dtype}")
        if array.shape != shape and shape is not None and (shape or array.size != 1):
            raise self.wrong_shape(name, array, f"shape {shape}" if shape else "one element")

    def strided(self, name: str, array: Array, unit: int = 0) -> tuple[Place, int]:
        """An array's place and row stride. The offset counts elements, or records of `unit` bytes."""
        itemsize = array.dtype.itemsize
        stride = _row_stride(array.shape, array.strides, itemsize)
        if stride is None:
            raise self.wrong_strides(name, array, "have evenly spaced rows, each contiguous")
        self._waits += array.events
        if not array.size:
            return (0, 0), stride
        buffer = array.base_data
        if not isinstance(buffer, cl.MemoryObjectHolder):
            raise wrong_class(self.operation, f"the memory of {name}", buffer, "a buffer")
        offset, rest = divmod(array.offset, unit or itemsize)
        if rest or offset < 0:
            raise ValueError(
                f"{self.operation}: {name} has an offset of {array.offset} bytes, "
                f"but must start a whole number of {unit or itemsize}-byte {'records' if unit else 'elements'} in"
            )
        return (buffer.int_ptr, offset), stride

    def packed(self, name: str, array: Array, unit: int = 0) -> Place:
        place, stride = self.strided(name, array, unit)
        if array.shape and stride != array.shape[-1]:
            raise self.wrong_strides(name, array, "be C-contiguous")
        return place

    def optional(self, name: str, array: Array | None, dtype: DType, shape: Shape) -> Place | None:
        if array is None:
            return None
        self.check(name, array, dtype, shape)
        return self.packed(name, array)

    def device_count(self, array: Array | None) -> Place | None:
        return None if array is None else self.optional("device_count", array, U32, ())

    def output(self, name: str, array: Array | None, dtype: DType, shape: Shape) -> Array:
        """Checks an output, or allocates one."""
        if array is None:
            array = Array(self._queue, shape, dtype, allocator=self._lead.allocator)
        else:
            self.check(name, array, dtype, shape)
        self._outputs.append(array)
        return array

    def pair(self, out: tuple[Array | None, Array | None] | None) -> tuple[Array | None, Array | None]:
        if out is None:
            return None, None
        if not isinstance(out, (tuple, list)) or len(out) != 2:
            raise wrong_class(self.operation, "out", out, "a pair of arrays")
        return out

    def invoke(self, function: Callable[..., Result], *arguments: object) -> Result:
        try:
            return function(self._waits, *arguments)
        except ArgumentError as error:
            _, found, reason = str(error).partition(": type is ")
            if not found:
                raise
            raise TypeError(
                f"{self.operation}: {self._lead_name} has dtype {self._lead.dtype}, which is {reason}"
            ) from None

    def enqueue(self, function: Callable[..., int], *arguments: object) -> None:
        """Runs the operation, and gives its event to the outputs.

        Array.add_event would wait once a list is long. Here the older events can just go, since the operation waited
        on them all. A pending NannyEvent stays, since dropping one waits for it.
        """
        event = take_event(self.invoke(function, *arguments))
        for array in self._outputs:
            events = array.events
            if len(events) >= _MAX_EVENTS:
                events[:] = [each for each in events if isinstance(each, cl.NannyEvent) and _is_pending(each)]
            events.append(event)
