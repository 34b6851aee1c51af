// Quantized weights on the host: making them from floats, importing them, and turning them back into floats.
// These functions need no device, and throw Error for bad arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "clprim/error.hpp"
#include "clprim/types.hpp"

namespace clprim {

// weight = scale * code + offset, in groups along k.
struct QuantMatrix {
  std::size_t n = 0, k = 0;
  int bits = 8;
  std::size_t group_size = 32, experts = 1;
  std::vector<std::int8_t> codes;      // [experts][n][k], one byte each; -8..7 for 4 bits.
  std::vector<float> scales, offsets;  // [experts][n][ceil(k / group_size)]; offsets may be empty.
};

// How one expert's floats lie in memory: [n][k] as in PyTorch's Linear, or [k][n] as in ONNX's MatMul.
enum class Layout { n_by_k, k_by_n };

struct Quantization {
  std::size_t n = unset, k = unset;
  int bits = 8;
  std::size_t group_size = 32, experts = 1;
  Layout layout = Layout::n_by_k;
};

// Rounds each weight to within half a scale. The result has no offsets, and scales that fit f16 wherever that costs
// next to nothing. A group of zeros gets a scale of zero; NaN and infinity are refused.
CLPRIM_API QuantMatrix quantize(const float* weights, std::size_t n, std::size_t k, int bits, std::size_t group_size);
CLPRIM_API QuantMatrix quantize(const float* weights, const Quantization& shape);

// The weights that the matrix stands for, as [experts][n][k].
CLPRIM_API std::vector<float> dequantize(const QuantMatrix& matrix);

// Host memory, borrowed for one call. It needs no alignment.
struct Bytes {
  const void* data = nullptr;
  std::size_t size = 0;
};

// The values are GGUF's own ids, so the id in a file may be cast to this type.
enum class GgufType { q4_0 = 2, q4_1 = 3, q8_0 = 8, q4_k = 12, q6_k = 14 };

// A GGUF file lists a tensor's dimensions as k, n, experts.
struct GgufTensor {
  Bytes data;
  GgufType type = GgufType::q8_0;
  std::size_t n = unset, k = unset, experts = 1;
};

// Keeps every code as it is: nothing is quantized again.
CLPRIM_API QuantMatrix import_gguf(const GgufTensor& tensor);

// The inputs and attributes of an ONNX Runtime MatMulNBits node.
struct MatMulNBits {
  Bytes b, scales, zero_points;  // With no zero points, each is 2^(bits - 1).
  std::size_t n = unset, k = unset;
  int bits = 4;
  std::size_t block_size = unset;
  Type scale_type = Type::f32;      // f32 or f16.
  Type zero_point_type = Type::u8;  // u8 (packed like b), f32 or f16.
};

CLPRIM_API QuantMatrix import_matmul_nbits(const MatMulNBits& node);

}  // namespace clprim
