"""ONNX Runtime's MatMulNBits on the CPU, computing in f32."""

import sys

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from numpy_peer import is_product
from onnx import TensorProto, helper, numpy_helper
from peer import GROUP_SIZE, Arm, Settings, cpu_cache_bytes, eager, run, sizes, weight_copies

F32_ACCURACY = 1  # Level 4 would quantize the activations to int8.


def model_of(packed: NDArray[np.uint8], scales: NDArray[np.float32], m: int, bits: int, copies: int) -> bytes:
    """One product for each copy of the weights. Copy i is rolled by i rows, so that no two can be merged."""
    n, groups = scales.shape
    k = groups * GROUP_SIZE
    domain = "com.microsoft"
    nodes, constants, outputs = [], [], []
    for i in range(copies):
        names = ["activations", f"codes{i}", f"scales{i}"]
        nodes.append(
            helper.make_node(
                "MatMulNBits",
                names,
                [f"output{i}"],
                domain=domain,
                K=k,
                N=n,
                bits=bits,
                block_size=GROUP_SIZE,
                accuracy_level=F32_ACCURACY,
            )
        )
        constants.append(numpy_helper.from_array(np.roll(packed, i, axis=0), names[1]))
        constants.append(numpy_helper.from_array(np.roll(scales, i, axis=0), names[2]))
        outputs.append(helper.make_tensor_value_info(f"output{i}", TensorProto.FLOAT, [m, n]))
    inputs = [helper.make_tensor_value_info("activations", TensorProto.FLOAT, [m, k])]
    graph = helper.make_graph(nodes, "products", inputs, outputs, constants)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid(domain, 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())


def matmul(settings: Settings) -> list[Arm]:
    m, k, n = sizes(settings, "m", "k", "n")
    bits = int(settings.get("bits", 4))
    if k % GROUP_SIZE != 0:
        return []
    random = np.random.default_rng(1)
    activations = random.standard_normal((m, k), dtype=np.float32)
    codes = random.integers(1 << bits, size=(n, k // GROUP_SIZE, GROUP_SIZE), dtype=np.uint8)
    scales = ((random.random(codes.shape[:2]) + 1) / (32 << bits)).astype(np.float32)
    packed = codes if bits == 8 else (codes[..., ::2] | codes[..., 1::2] << 4).astype(np.uint8)
    first_rows = ((codes[:64].astype(np.float32) - (1 << (bits - 1))) * scales[:64, :, None]).reshape(-1, k)

    copies = weight_copies(packed.nbytes + scales.nbytes, cpu_cache_bytes())
    model = model_of(packed, scales, m, bits, copies)
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    arm = eager(
        "ONNX Runtime",
        "MatMulNBits",
        lambda: session.run(None, {"activations": activations}),
        lambda outputs: is_product(outputs[0], activations, first_rows),
    )
    arm.operations, arm.bits = copies, bits
    return [arm]


if __name__ == "__main__":
    sys.exit(run(f"ONNX Runtime {onnxruntime.__version__}", {"matmul": matmul}))
