"""The operations, on PyOpenCL arrays."""

from math import prod
from typing import Literal, TypeAlias

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike
from pyopencl.array import Array

from . import _core
from ._call import Call, Place, Waits
from ._handles import Corpus, QuantWeights
from ._quant import QuantMatrix, to_core
from ._values import I32, U32, Choice, Shape, element_type, size, wrong_class

OutPair: TypeAlias = tuple[Array | None, Array | None] | None
Order: TypeAlias = Literal["largest", "smallest"]
Metric: TypeAlias = Literal["dot", "l2"]
Activation: TypeAlias = Literal["none", "relu", "gelu", "gelu_tanh", "silu", "tanh"]
Operation: TypeAlias = Literal["scan", "reduce", "compact_indices", "gather", "top_k", "merge_knn"]

_FILTER_WORD_BITS = 32
_INCLUSIVE, _EXCLUSIVE = _core.ScanKind.inclusive, _core.ScanKind.exclusive
_activation = Choice("activation", _core.Activation)
_metric = Choice("metric", _core.Metric)
_operation = Choice("operation", _core.Operation)
_order = Choice("order", _core.Order)
_reduction = Choice("reduction", _core.Reduction)
_route = Choice("route", _core.MatmulRoute)


class Workspace:
    """Runs operations on one queue, in the order of the calls, and caches their programs and scratch.

    An operation enqueues and returns. It starts after `wait_for` and the `events` of all its arrays, and adds its own
    event to its outputs. Outputs are allocated unless `out` gives them. A `device_count` is one uint32 on the device
    that limits the operation to the first so many elements.
    """

    def __init__(self, queue: cl.CommandQueue) -> None:
        if not isinstance(queue, cl.CommandQueue):
            raise wrong_class("Workspace", "queue", queue, "a pyopencl.CommandQueue")
        self._queue = queue
        self._engine = _core.Engine(queue.int_ptr)

    def inclusive_scan(
        self, x: Array, *, out: Array | None = None, device_count: Array | None = None, wait_for: Waits = None
    ) -> Array:
        """out[i] = x[0] + ... + x[i]. `out` may be `x` itself."""
        return self._scan("inclusive_scan", _INCLUSIVE, x, out, device_count, wait_for)

    def exclusive_scan(
        self, x: Array, *, out: Array | None = None, device_count: Array | None = None, wait_for: Waits = None
    ) -> Array:
        """out[i] = x[0] + ... + x[i - 1]. `out` may be `x` itself."""
        return self._scan("exclusive_scan", _EXCLUSIVE, x, out, device_count, wait_for)

    def _scan(
        self, name: str, kind: _core.ScanKind, x: Array, out: Array | None, device_count: Array | None, wait_for: Waits
    ) -> Array:
        call = Call(name, self._queue, "x", x, wait_for)
        if len(x.shape) != 1:
            raise call.wrong_shape("x", x, "one axis")
        out = call.output("out", out, x.dtype, x.shape)
        places = call.packed("x", x), call.packed("out", out)
        call.enqueue(self._engine.scan, kind, *places, x.size, call.element_type(), call.device_count(device_count))
        return out

    def reduce(
        self,
        x: Array,
        reduction: Literal["sum", "min", "max"] = "sum",
        *,
        out: Array | None = None,
        device_count: Array | None = None,
        wait_for: Waits = None,
    ) -> Array:
        """The sum, least or greatest of all the elements, as an array of shape ()."""
        call = Call("reduce", self._queue, "x", x, wait_for)
        out = call.output("out", out, x.dtype, ())
        places = call.packed("x", x), call.packed("out", out)
        elements = x.size, call.element_type(), call.device_count(device_count)
        call.enqueue(self._engine.reduce, *places, *elements, _reduction("reduce", reduction))
        return out

    def compact_indices(
        self, flags: Array, *, out: OutPair = None, device_count: Array | None = None, wait_for: Waits = None
    ) -> tuple[Array, Array]:
        """The positions of the nonzero flags, ascending, and their number. Only that many positions are defined."""
        call = Call("compact_indices", self._queue, "flags", flags, wait_for)
        if len(flags.shape) != 1:
            raise call.wrong_shape("flags", flags, "one axis")
        indices, count = call.pair(out)
        indices = call.output("out[0]", indices, U32, flags.shape)
        count = call.output("out[1]", count, U32, ())
        places = call.packed("flags", flags), call.packed("out[0]", indices), call.packed("out[1]", count)
        elements = flags.size, call.element_type(), call.device_count(device_count)
        call.enqueue(self._engine.compact_indices, *places, *elements)
        return indices, count

    def gather(
        self,
        records: Array,
        indices: Array,
        *,
        out: Array | None = None,
        device_count: Array | None = None,
        wait_for: Waits = None,
    ) -> Array:
        """records[indices], along the first axis and for any dtype. An index out of range gives zeros."""
        call = Call("gather", self._queue, "records", records, wait_for)
        record_shape = records.shape[1:]
        record_bytes = prod(record_shape) * records.dtype.itemsize
        if not records.shape or not record_bytes:
            raise call.wrong_shape("records", records, "at least one axis, and records that are not empty")
        call.check("indices", indices, U32)
        out = call.output("out", out, records.dtype, indices.shape + record_shape)
        call.enqueue(
            self._engine.gather,
            call.packed("records", records, record_bytes),
            call.packed("indices", indices),
            call.packed("out", out, record_bytes),
            indices.size,
            records.shape[0],
            record_bytes,
            call.device_count(device_count),
        )
        return out

    def top_k(
        self,
        x: Array,
        k: int,
        *,
        order: Order = "largest",
        lengths: Array | None = None,
        out: OutPair = None,
        wait_for: Waits = None,
    ) -> tuple[Array, Array]:
        """The values and indices of the k best along the last axis, best first. Ties go to the lower index.

        `lengths` holds a uint32 for each row; a row shorter than k is padded with NO_ROW.
        """
        call = Call("top_k", self._queue, "x", x, wait_for)
        k = _checked_k(call, x, k)
        values, indices = call.pair(out)
        values = call.output("out[0]", values, x.dtype, (*x.shape[:-1], k))
        indices = call.output("out[1]", indices, U32, values.shape)
        self._top_k(call, x, k, order, lengths, call.packed("out[0]", values), call.packed("out[1]", indices))
        return values, indices

    def top_k_indices(
        self,
        x: Array,
        k: int,
        *,
        order: Order = "largest",
        lengths: Array | None = None,
        out: Array | None = None,
        wait_for: Waits = None,
    ) -> Array:
        """`top_k` without the values."""
        call = Call("top_k", self._queue, "x", x, wait_for)
        k = _checked_k(call, x, k)
        out = call.output("out", out, U32, (*x.shape[:-1], k))
        self._top_k(call, x, k, order, lengths, None, call.packed("out", out))
        return out

    def _top_k(self, call: Call, x: Array, k: int, order: Order, lengths: Array | None, *results: Place | None) -> None:
        place, row_stride = call.strided("x", x)
        rows = x.shape[:-1]
        shape = prod(rows), x.shape[-1], k, _order("top_k", order), row_stride, call.element_type()
        call.enqueue(self._engine.top_k, place, *results, *shape, call.optional("lengths", lengths, U32, rows))

    def make_corpus(self, rows: Array, metric: Metric = "dot", *, first_id: int = 0, wait_for: Waits = None) -> Corpus:
        """Copies int8 or uint8 vectors of shape (rows, dim) into a corpus. Results call its first row `first_id`."""
        call = Call("make_corpus", self._queue, "rows", rows, wait_for)
        if len(rows.shape) != 2:
            raise call.wrong_shape("rows", rows, "two axes")
        shape = (
            *rows.shape,
            _metric("make_corpus", metric),
            call.element_type(),
            size("make_corpus", "first_id", first_id),
        )
        return Corpus(call.invoke(self._engine.make_corpus, call.packed("rows", rows), *shape))

    def append(self, corpus: Corpus, rows: Array, *, wait_for: Waits = None) -> Corpus:
        """A new corpus with more rows. The old one is unchanged, and shares its rows with the new one."""
        call = Call("append", self._queue, "rows", rows, wait_for)
        count = _count_vectors(call, corpus, "rows", rows)
        return Corpus(call.invoke(self._engine.append, corpus._handle, call.packed("rows", rows), count))

    def knn_i8(
        self,
        corpus: Corpus,
        queries: Array,
        k: int,
        *,
        filter: Array | None = None,
        out: OutPair = None,
        wait_for: Waits = None,
    ) -> tuple[Array, Array]:
        """The int32 scores and uint32 ids of the k nearest rows to each vector along the last axis, best first.

        `filter` holds uint32 words: row r is searched if bit r % 32 of word r // 32 is set.
        """
        call = Call("knn_i8", self._queue, "queries", queries, wait_for)
        count = _count_vectors(call, corpus, "queries", queries)
        k = size("knn_i8", "k", k)
        filter_place = None
        if filter is not None:
            call.check("filter", filter, U32)
            words = -(-corpus.rows // _FILTER_WORD_BITS)
            if filter.size < words:
                raise call.wrong_shape("filter", filter, f"at least {words} words")
            filter_place = call.packed("filter", filter)
        scores, ids = _neighbours(call, out, (*queries.shape[:-1], k))
        places = call.packed("queries", queries), call.packed("out[0]", scores), call.packed("out[1]", ids)
        call.enqueue(self._engine.knn_i8, corpus._handle, *places, count, k, filter_place)
        return scores, ids

    def merge_knn(
        self,
        shard_scores: Array,
        shard_ids: Array,
        metric: Metric = "dot",
        *,
        out: OutPair = None,
        wait_for: Waits = None,
    ) -> tuple[Array, Array]:
        """Merges `knn_i8` results, stacked along a first axis of shards, into what one corpus would give."""
        call = Call("merge_knn", self._queue, "shard_scores", shard_scores, wait_for)
        shape = shard_scores.shape
        if len(shape) < 2:
            raise call.wrong_shape("shard_scores", shard_scores, "an axis of shards and an axis of neighbours")
        call.check("shard_scores", shard_scores, I32)
        call.check("shard_ids", shard_ids, U32, shape)
        scores, ids = _neighbours(call, out, shape[1:])
        inputs = call.packed("shard_scores", shard_scores), call.packed("shard_ids", shard_ids)
        outputs = call.packed("out[0]", scores), call.packed("out[1]", ids)
        sizes = shape[0], prod(shape[1:-1]), shape[-1]
        call.enqueue(self._engine.merge_knn, *inputs, *outputs, *sizes, _metric("merge_knn", metric))
        return scores, ids

    def make_weights(self, matrix: QuantMatrix) -> QuantWeights:
        """Packs and uploads weights. The matrix is free on return."""
        return QuantWeights(self._engine.make_weights(to_core("make_weights", matrix)))

    def quant_matmul(
        self,
        x: Array,
        weights: QuantWeights,
        *,
        bias: Array | None = None,
        activation: Activation = "none",
        addend: Array | None = None,
        expert_ids: Array | None = None,
        batch_invariant: bool = False,
        route: Literal["automatic", "few_rows", "tiled"] = "automatic",
        out: Array | None = None,
        wait_for: Waits = None,
    ) -> Array:
        """activation(x @ weights.T + bias) + addend, in float32 or float16. `addend` may be `out` itself.

        With uint32 `expert_ids` of shape (..., e), each row of x goes through e experts: the result has the shape
        (..., e, n), and the bias (experts, n).
        """
        call = Call("quant_matmul", self._queue, "x", x, wait_for)
        if not isinstance(weights, QuantWeights):
            raise wrong_class("quant_matmul", "weights", weights, "a clprim.QuantWeights")
        if not x.shape or x.shape[-1] != weights._k:
            raise call.wrong_shape("x", x, f"a last axis of k = {weights.k}")
        rows, n, dtype = x.shape[:-1], weights._n, x.dtype
        out_shape: Shape = (*rows, n)
        bias_shape: Shape = (n,)
        routing: tuple[Place | None, int] = None, 1
        if expert_ids is not None:
            call.check("expert_ids", expert_ids, U32)
            if not expert_ids.shape or expert_ids.shape[:-1] != rows:
                raise call.wrong_shape("expert_ids", expert_ids, f"the axes {rows} and then one of experts")
            out_shape, bias_shape = (*expert_ids.shape, n), (weights.experts, n)
            routing = call.packed("expert_ids", expert_ids), expert_ids.shape[-1]
        out = call.output("out", out, dtype, out_shape)
        x_place, x_stride = call.strided("x", x)
        out_place, out_stride = call.strided("out", out)
        call.enqueue(
            self._engine.quant_matmul,
            x_place,
            weights._handle,
            out_place,
            prod(rows),
            call.element_type(),
            call.optional("bias", bias, dtype, bias_shape),
            _activation("quant_matmul", activation),
            None if addend is None else _addend_place(call, addend, out, out_stride),
            x_stride,
            out_stride,
            bool(batch_invariant),
            *routing,
            _route("quant_matmul", route),
        )
        return out

    def prepare(self, operation: Operation | Corpus | QuantWeights, dtype: DTypeLike | None = None) -> None:
        """Builds the kernels of an operation, a corpus or weights ahead of the first call that needs them."""
        element = None if dtype is None else element_type("prepare", "the operation", np.dtype(dtype))
        if isinstance(operation, Corpus):
            self._engine.prepare_corpus(operation._handle)
        elif isinstance(operation, QuantWeights):
            self._engine.prepare_weights(operation._handle, _core.Type.f32 if element is None else element)
        else:
            self._engine.prepare(_operation("prepare", operation), element)

    @property
    def queue(self) -> cl.CommandQueue:
        return self._queue

    def last_route(self) -> str:
        """The kernels that the last operation chose. For logs: the names may change."""
        return self._engine.last_route()

    def scratch_bytes(self) -> int:
        """Device memory held as scratch. It only grows until released."""
        return self._engine.scratch_bytes()

    def release_scratch(self) -> None:
        self._engine.release_scratch()

    def close(self) -> None:
        """Waits for the last operation, then releases everything. Leaving a `with` block does the same."""
        self._engine.close()

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _checked_k(call: Call, x: Array, k: int) -> int:
    """Bounds k before it sizes an allocation."""
    if not x.shape:
        raise call.wrong_shape("x", x, "at least one axis")
    return size("top_k", "k", k, x.shape[-1])


def _count_vectors(call: Call, corpus: Corpus, name: str, vectors: Array) -> int:
    if not isinstance(corpus, Corpus):
        raise wrong_class(call.operation, "corpus", corpus, "a clprim.Corpus")
    call.check(name, vectors, corpus._dtype)
    if not vectors.shape or vectors.shape[-1] != corpus._dim:
        raise call.wrong_shape(name, vectors, f"a last axis of dim = {corpus.dim}")
    return prod(vectors.shape[:-1])


def _neighbours(call: Call, out: OutPair, shape: Shape) -> tuple[Array, Array]:
    scores, ids = call.pair(out)
    return call.output("out[0]", scores, I32, shape), call.output("out[1]", ids, U32, shape)


def _addend_place(call: Call, addend: Array, out: Array, out_stride: int) -> Place:
    call.check("addend", addend, out.dtype, out.shape)
    place, stride = call.strided("addend", addend)
    if stride != out_stride:
        raise call.wrong_strides("addend", addend, f"have those of out, {out.strides}")
    return place
