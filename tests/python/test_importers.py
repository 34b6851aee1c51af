"""The importers against their formats' own readers, and the rest of the host side."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import onnxruntime
import pyopencl as cl
import pyopencl.array as cla
import pytest
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

import clprim

random = np.random.default_rng(11)

# Where a block holds f16 values. Every other byte may be anything.
HALVES_AT = {"Q8_0": [0], "Q4_0": [0], "Q4_1": [0, 2], "Q4_K": [0, 2], "Q6_K": [208]}


def random_gguf(name: str, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    block_weights, block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[name]]
    blocks = random.integers(256, size=(*shape[:-1], shape[-1] // block_weights, block_bytes), dtype=np.uint8)
    for place in HALVES_AT[name]:
        halves = random.normal(size=(*blocks.shape[:-1], 1)) * 10 ** random.uniform(-6, -1, (*blocks.shape[:-1], 1))
        blocks[..., place : place + 2] = halves.astype(np.float16).view(np.uint8)
    return blocks.reshape(*shape[:-1], -1)


def assert_imported(matrix: clprim.QuantMatrix, expected: NDArray[Any]) -> None:
    """Exactly, but for the rounding of an offset and of the sum that it goes into."""
    allowed: NDArray[Any] | float = 0.0
    if matrix.offsets is not None:
        largest = np.abs(matrix.offsets) + np.abs(matrix.scales) * 2 ** (matrix.bits - 1)
        allowed = 2**-22 * np.repeat(largest, matrix.group_size, axis=-1)[..., : expected.shape[-1]]
    weights = clprim.dequantize(matrix)
    assert weights.shape == expected.shape
    assert np.all(np.abs(weights - expected) <= allowed)


@pytest.mark.parametrize("shape", [(5, 768), (3, 2, 256)])
@pytest.mark.parametrize("name", HALVES_AT)
def test_gguf_types(name: str, shape: tuple[int, ...]) -> None:
    kind, data = gguf.GGMLQuantizationType[name], random_gguf(name, shape)
    assert_imported(clprim.import_gguf(data.tobytes(), kind, shape), gguf.dequantize(data, kind))


def test_a_gguf_file_from_disk_to_product(ws: clprim.Workspace, queue: cl.CommandQueue, tmp_path: Path) -> None:
    path, kind = tmp_path / "model.gguf", gguf.GGMLQuantizationType.Q4_K
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tensor("up", random_gguf("Q4_K", (6, 512)), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

    tensor = gguf.GGUFReader(path).tensors[0]
    weights = ws.make_weights(clprim.import_gguf(tensor.data, tensor.tensor_type, tensor.shape[::-1]))

    x, dense = random.normal(size=512).astype(np.float32), gguf.dequantize(tensor.data, kind).astype(np.float64)
    error = np.abs(ws.quant_matmul(cla.to_device(queue, x), weights).get() - dense @ x)
    assert np.all(error <= 2e-5 * np.abs(dense) @ np.abs(x))


def test_other_gguf_types_are_refused_by_name() -> None:
    for kind in gguf.GGMLQuantizationType:
        if kind.name not in HALVES_AT:
            name = f"{kind.name} " if kind <= gguf.GGMLQuantizationType.BF16 else ""
            with pytest.raises(ValueError, match=rf"type is {name}\(?{kind.value}\b"):
                clprim.import_gguf(np.zeros(4, np.float32), kind, (1, 256))
    with pytest.raises(ValueError, match=r"35 bytes.*Q8_0.*34"):
        clprim.import_gguf(bytes(35), gguf.GGMLQuantizationType.Q8_0, (1, 32))


def onnxruntime_weights(arrays: dict[str, NDArray[Any]], n: int, k: int, bits: int, block_size: int) -> NDArray[Any]:
    """The node's product with the identity."""
    attributes = {"K": k, "N": n, "bits": bits, "block_size": block_size, "accuracy_level": 1}
    node = helper.make_node("MatMulNBits", ["a", *arrays], ["y"], domain="com.microsoft", **attributes)
    a, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "ay")
    graph = helper.make_graph([node], "g", [a], [y], [numpy_helper.from_array(v, name) for name, v in arrays.items()])
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    session = onnxruntime.InferenceSession(
        helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
    )
    return np.asarray(session.run(None, {"a": np.eye(k, dtype=np.float32)})[0]).T


@pytest.mark.parametrize(("k", "block_size"), [(64, 32), (41, 16), (100, 128)])
@pytest.mark.parametrize(("bits", "zero_points"), [(4, None), (8, None), (4, "packed"), (8, "packed"), (4, "float")])
def test_matmul_nbits(bits: int, zero_points: str | None, k: int, block_size: int) -> None:
    n, blocks = 7, -(-k // block_size)
    arrays: dict[str, NDArray[Any]] = {
        "b": random.integers(256, size=(n, blocks, block_size * bits // 8), dtype=np.uint8),
        "scales": random.normal(size=(n, blocks)).astype(np.float16).astype(np.float32),
    }
    if zero_points == "packed":
        arrays["zero_points"] = random.integers(256, size=(n, -(-blocks * bits // 8)), dtype=np.uint8)
    elif zero_points == "float":
        arrays["zero_points"] = random.uniform(0, 15, (n, blocks)).astype(np.float16).astype(np.float32)
    expected = onnxruntime_weights(arrays, n, k, bits, block_size)
    halved = {name: array.astype(np.float16) if array.dtype == np.float32 else array for name, array in arrays.items()}
    for given in (arrays, halved):
        assert_imported(clprim.import_matmul_nbits(**given, n=n, k=k, bits=bits, block_size=block_size), expected)


def test_quantize_takes_either_layout_and_experts() -> None:
    weights = random.normal(size=(3, 5, 40)).astype(np.float32)
    matrix = clprim.quantize(weights, 4, 16)
    assert (matrix.codes.shape, matrix.scales.shape, matrix.offsets) == ((3, 5, 40), (3, 5, 3), None)
    assert np.all(
        np.abs(clprim.dequantize(matrix) - weights) <= 0.5001 * np.abs(matrix.scales).repeat(16, -1)[..., :40]
    )
    assert np.array_equal(clprim.quantize(weights.swapaxes(1, 2), 4, 16, layout="k_by_n").codes, matrix.codes)
    assert np.array_equal(clprim.quantize(weights[1].astype(np.float64), 4, 16).codes, matrix.codes[1])
    assert clprim.dequantize(clprim.quantize(np.empty((0, 32)))).shape == (0, 32)
    assert clprim.quantize_vectors(np.array([[3.0, -4.0]])).tolist() == [[76, -102]]


def test_host_arguments_are_checked() -> None:
    matrix = clprim.quantize(np.ones((2, 48)), 4, 16)
    with pytest.raises(TypeError, match="weights has dtype int64"):
        clprim.quantize(np.ones((2, 16), np.int64))
    with pytest.raises(ValueError, match=r"weights has shape \(16,\)"):
        clprim.quantize(np.ones(16))
    with pytest.raises(ValueError, match=r"weights\[0\]\[0\] is NaN"):
        clprim.quantize(np.full((2, 16), np.nan))
    with pytest.raises(ValueError, match="bits is 3"):
        clprim.quantize(np.ones((2, 16)), bits=3)
    with pytest.raises(ValueError, match=r"scales has shape \(3, 2\)"):
        clprim.dequantize(replace(matrix, scales=matrix.scales.T))
    with pytest.raises(ValueError, match="scales has 6 elements"):
        clprim.dequantize(replace(matrix, group_size=32))
    with pytest.raises(TypeError, match="scales has dtype float64"):
        clprim.import_matmul_nbits(np.zeros(8, np.uint8), np.ones(1), n=1, k=16, block_size=16)
