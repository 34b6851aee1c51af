import enum
from typing import TypeAlias

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

# A buffer's handle and an offset in elements, or None for an argument left out.
_Place: TypeAlias = tuple[int, int] | None
# The handle of an event whose reference the caller now owns.
_Event: TypeAlias = int
_Waits: TypeAlias = list[cl.Event]
_Bytes: TypeAlias = NDArray[np.uint8]
_Codes: TypeAlias = NDArray[np.int8]
_Floats: TypeAlias = NDArray[np.float32]

NO_ROW: int

class Type(enum.Enum):
    f32 = 0
    f16 = 1
    i8 = 2
    u8 = 3
    i32 = 4
    u32 = 5
    i64 = 6
    u64 = 7

class Operation(enum.Enum):
    scan = 0
    reduce = 1
    compact_indices = 2
    gather = 3
    top_k = 4
    merge_knn = 5

class ScanKind(enum.Enum):
    inclusive = 0
    exclusive = 1

class Reduction(enum.Enum):
    sum = 0
    min = 1
    max = 2

class Order(enum.Enum):
    largest = 0
    smallest = 1

class Metric(enum.Enum):
    dot = 0
    l2 = 1

class Layout(enum.Enum):
    n_by_k = 0
    k_by_n = 1

class Activation(enum.Enum):
    none = 0
    relu = 1
    gelu = 2
    gelu_tanh = 3
    silu = 4
    tanh = 5

class MatmulRoute(enum.Enum):
    automatic = 0
    few_rows = 1
    tiled = 2

class Matrix:
    def __init__(
        self,
        experts: int,
        n: int,
        k: int,
        bits: int,
        group_size: int,
        codes: _Codes,
        scales: _Floats,
        offsets: _Floats,
        /,
    ) -> None: ...
    @property
    def bits(self) -> int: ...
    @property
    def group_size(self) -> int: ...
    def take_arrays(self) -> tuple[_Codes, _Floats, _Floats]: ...

def quantize(
    weights: _Floats, experts: int, n: int, k: int, bits: int, group_size: int, layout: Layout, /
) -> Matrix: ...
def dequantize(matrix: Matrix, /) -> _Floats: ...
def quantize_vectors(vectors: _Floats, rows: int, dim: int, /) -> _Codes: ...
def import_gguf(data: _Bytes, type: int, experts: int, n: int, k: int, /) -> Matrix: ...
def import_matmul_nbits(
    b: _Bytes,
    scales: _Bytes,
    zero_points: _Bytes | None,
    n: int,
    k: int,
    bits: int,
    block_size: int,
    scale_type: Type,
    zero_point_type: Type,
    /,
) -> Matrix: ...

class Corpus:
    def shape(self) -> tuple[int, int, Metric, Type, int]: ...
    def device_bytes(self) -> int: ...
    def ready(self) -> _Event: ...

class Weights:
    def shape(self) -> tuple[int, int, int]: ...
    def expert(self, index: int, /) -> Weights: ...
    def device_bytes(self) -> int: ...
    def ready(self) -> _Event: ...

class Engine:
    def __init__(self, queue: int, /) -> None: ...
    def prepare(self, operation: Operation, type: Type | None, /) -> None: ...
    def prepare_corpus(self, corpus: Corpus, /) -> None: ...
    def prepare_weights(self, weights: Weights, type: Type, /) -> None: ...
    def last_route(self) -> str: ...
    def scratch_bytes(self) -> int: ...
    def release_scratch(self) -> None: ...
    def close(self) -> None: ...
    def scan(
        self,
        waits: _Waits,
        kind: ScanKind,
        input: _Place,
        output: _Place,
        count: int,
        type: Type,
        device_count: _Place,
        /,
    ) -> _Event: ...
    def reduce(
        self,
        waits: _Waits,
        input: _Place,
        result: _Place,
        count: int,
        type: Type,
        device_count: _Place,
        reduction: Reduction,
        /,
    ) -> _Event: ...
    def compact_indices(
        self,
        waits: _Waits,
        flags: _Place,
        indices: _Place,
        selected_count: _Place,
        count: int,
        type: Type,
        device_count: _Place,
        /,
    ) -> _Event: ...
    def gather(
        self,
        waits: _Waits,
        records: _Place,
        indices: _Place,
        output: _Place,
        count: int,
        record_count: int,
        record_bytes: int,
        device_count: _Place,
        /,
    ) -> _Event: ...
    def top_k(
        self,
        waits: _Waits,
        input: _Place,
        values: _Place,
        indices: _Place,
        rows: int,
        columns: int,
        k: int,
        order: Order,
        row_stride: int,
        type: Type,
        lengths: _Place,
        /,
    ) -> _Event: ...
    def make_corpus(
        self, waits: _Waits, rows: _Place, count: int, dim: int, metric: Metric, type: Type, first_id: int, /
    ) -> Corpus: ...
    def append(self, waits: _Waits, corpus: Corpus, rows: _Place, count: int, /) -> Corpus: ...
    def knn_i8(
        self,
        waits: _Waits,
        corpus: Corpus,
        queries: _Place,
        scores: _Place,
        ids: _Place,
        count: int,
        k: int,
        filter: _Place,
        /,
    ) -> _Event: ...
    def merge_knn(
        self,
        waits: _Waits,
        shard_scores: _Place,
        shard_ids: _Place,
        scores: _Place,
        ids: _Place,
        shards: int,
        queries: int,
        k: int,
        metric: Metric,
        /,
    ) -> _Event: ...
    def make_weights(self, matrix: Matrix, /) -> Weights: ...
    def quant_matmul(
        self,
        waits: _Waits,
        activations: _Place,
        weights: Weights,
        output: _Place,
        m: int,
        type: Type,
        bias: _Place,
        activation: Activation,
        addend: _Place,
        activations_stride: int,
        output_stride: int,
        batch_invariant: bool,
        expert_ids: _Place,
        experts_per_row: int,
        route: MatmulRoute,
        /,
    ) -> _Event: ...
