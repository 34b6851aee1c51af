"""Device arrays for the tests."""

from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from numpy.typing import ArrayLike, DTypeLike, NDArray


def put(queue: cl.CommandQueue, values: ArrayLike, dtype: DTypeLike | None = None, offset: int = 3) -> cla.Array:
    """A copy that starts `offset` elements into its buffer, so that every test shows whether offsets are honoured."""
    host = np.asarray(values, dtype)
    padding = np.full(offset * host.itemsize, 0xA5, np.uint8)
    stored = np.concatenate([padding, host.reshape(-1).view(np.uint8), np.zeros(1, np.uint8)])
    buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=stored)
    return cla.Array(queue, host.shape, host.dtype, data=buffer, offset=padding.size)


def blank(queue: cl.CommandQueue, shape: int | tuple[int, ...], dtype: DTypeLike, offset: int = 5) -> cla.Array:
    return put(queue, np.zeros(shape, dtype), offset=offset)


def same(array: cla.Array, expected: ArrayLike) -> bool:
    got: NDArray[Any] = array.get()
    return np.array_equal(got, expected)
