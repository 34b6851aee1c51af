// One matmul from end to end: random inputs, the device's output, and a float64 reference with the error bound.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/matmul/plan.hpp"
#include "runtime/half.hpp"
#include "support/activate.hpp"
#include "support/support.hpp"

namespace test {

using clprim::Activation;
using clprim::MatmulRoute;
using clprim::Type;

// What selects a program. A group size of 0 stands for all of k.
struct Kind {
  Type type = Type::f16;
  int bits = 4;
  std::size_t group_size = 32;
  bool float_scales = false, offsets = false;
};

inline float to_half_precision(float value) {
  return clprim::detail::half_to_float(clprim::detail::float_to_half(value));
}

// The bits of a value in a type of two bytes, and the value of such bits. bf16 is cut short, which suits inputs.
inline std::uint16_t to_bits(float value, Type type) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return type == Type::f16 ? clprim::detail::float_to_half(value) : static_cast<std::uint16_t>(bits >> 16);
}

inline float from_bits(std::uint16_t bits, Type type) {
  const std::uint32_t upper = std::uint32_t{bits} << 16;
  float value = 0;
  std::memcpy(&value, &upper, sizeof value);
  return type == Type::f16 ? clprim::detail::half_to_float(bits) : value;
}

// Values that `type` holds exactly.
inline std::vector<float> random_values(std::size_t count, float spread, Type type, unsigned seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> distribution(-spread, spread);
  std::vector<float> values(count);
  for (float& value : values) value = distribution(engine);
  if (type == Type::f32) return values;
  for (float& value : values) value = from_bits(to_bits(value, type), type);
  return values;
}

inline clprim::QuantMatrix random_matrix(const Kind& kind, std::size_t n, std::size_t k, std::size_t experts = 1) {
  clprim::QuantMatrix matrix;
  matrix.n = n;
  matrix.k = k;
  matrix.bits = kind.bits;
  matrix.group_size = kind.group_size != 0 ? kind.group_size : k;
  matrix.experts = experts;
  matrix.codes = random_bits<std::int8_t>(experts * n * k, 1);
  for (std::int8_t& code : matrix.codes) code = static_cast<std::int8_t>(code >> (8 - kind.bits));
  const std::size_t groups = k == 0 ? 0 : experts * n * ((k + matrix.group_size - 1) / matrix.group_size);
  const Type scale_type = kind.float_scales ? Type::f32 : Type::f16;
  matrix.scales = random_values(groups, kind.bits == 4 ? 0.05F : 0.003F, scale_type, 2);
  // None is so near zero that f16 could not hold it beside the largest.
  for (float& scale : matrix.scales) scale = std::abs(scale) < 1e-6F ? 0 : scale;
  if (kind.offsets) matrix.offsets = random_values(groups, 0.1F, scale_type, 3);
  return matrix;
}

// A device array of f32, f16 or bf16, seen from the host as floats.
class Numbers {
 public:
  Numbers(const std::vector<float>& values, Type type, std::size_t offset, cl_mem_flags flags)
      : type_(type), offset_(offset), bytes_(encode(values), offset * width(), flags) {}

  operator clprim::View() const { return {bytes_.buffer(), offset_}; }

  std::vector<float> read() const {
    const std::vector<unsigned char> bytes = bytes_.read();
    std::vector<float> values(bytes.size() / width());
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::uint16_t half = 0;
      std::memcpy(halves() ? static_cast<void*>(&half) : &values[i], &bytes[i * width()], width());
      if (halves()) values[i] = from_bits(half, type_);
    }
    return values;
  }

 private:
  bool halves() const { return type_ != Type::f32; }
  std::size_t width() const { return halves() ? 2 : 4; }
  std::vector<unsigned char> encode(const std::vector<float>& values) const {
    std::vector<unsigned char> bytes(values.size() * width());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint16_t half = to_bits(values[i], type_);
      std::memcpy(&bytes[i * width()], halves() ? static_cast<const void*>(&half) : &values[i], width());
    }
    return bytes;
  }

  Type type_;
  std::size_t offset_;
  Array<unsigned char> bytes_;
};

// The inputs are packed here; run() spreads them out by the strides, with NaN in the gaps.
struct Product {
  Product(const Kind& kind, std::size_t m, std::size_t k, std::size_t n, MatmulRoute route, std::size_t experts = 1)
      : matrix(random_matrix(kind, n, k, experts)), activations(random_values(m * k, 1, kind.type, 4)) {
    options.m = m;
    options.type = kind.type;
    options.route = route;
  }

  Product& with_epilogue(Activation activation) {
    options.activation = activation;
    bias = random_values((ids.empty() ? 1 : matrix.experts) * matrix.n, 2, options.type, 5);
    addend = random_values(output_rows() * matrix.n, 2, output_type(), 6);
    return *this;
  }

  Product& with_multiplier() {
    multiplier = random_values(output_rows() * matrix.n, 2, output_type(), 7);
    return *this;
  }

  std::size_t slots() const { return options.m * options.experts_per_row; }
  std::size_t output_rows() const { return expert_weights.empty() ? slots() : options.m; }
  Type output_type() const { return options.output_type.value_or(options.type); }

  // The packed output. Checks that the gaps between its rows were left alone.
  std::vector<float> run() const {
    const std::size_t n = matrix.n;
    const std::size_t stride = std::max(n, options.output_stride);
    const auto like_output = [&](const std::vector<float>& values, cl_mem_flags flags) {
      return Numbers(spread(values, n, stride), output_type(), offset, flags);
    };
    const Numbers input(spread(activations, matrix.k, options.activations_stride), options.type, offset,
                        CL_MEM_READ_ONLY);
    const Numbers output = in_place ? like_output(multiplier.empty() ? addend : multiplier, CL_MEM_READ_WRITE)
                                    : like_output(std::vector<float>(output_rows() * n, nan), CL_MEM_WRITE_ONLY);
    clprim::Matmul call = options;
    if (!bias.empty()) call.bias = Numbers(bias, options.type, offset, CL_MEM_READ_ONLY);
    if (!multiplier.empty()) call.multiplier = in_place ? output : like_output(multiplier, CL_MEM_READ_ONLY);
    if (!addend.empty()) call.addend = in_place && multiplier.empty() ? output : like_output(addend, CL_MEM_READ_ONLY);
    if (!expert_weights.empty()) call.expert_weights = Array<float>(expert_weights, offset, CL_MEM_READ_ONLY);
    if (!ids.empty()) call.expert_ids = Array<cl_uint>(ids, offset, CL_MEM_READ_ONLY);
    const clprim::QuantWeights weights = workspace().make_weights(matrix);
    workspace().quant_matmul(input, ids.empty() ? weights.expert(expert) : weights, output, call);

    const std::vector<float> strided = output.read();
    std::vector<float> packed;
    std::size_t gaps_written = 0;
    for (std::size_t i = 0; i < strided.size(); ++i) {
      if (i % stride < n) packed.push_back(strided[i]);
      if (i % stride >= n && !std::isnan(strided[i])) ++gaps_written;
    }
    CHECK(gaps_written == 0);
    return packed;
  }

  // Runs, and checks the route and every output.
  void check() const {
    CAPTURE(options.m);
    CAPTURE(matrix.k);
    CAPTURE(matrix.n);
    CAPTURE(matrix.bits);
    CAPTURE(options.type);
    const std::vector<float> output = run();
    if (options.route != MatmulRoute::automatic)
      CHECK(route() == expected_route() + (expert_weights.empty() ? "" : "+mix"));
    CHECK(first_error(output) == "");
  }

  clprim::detail::MatmulPlan plan() const {
    clprim::detail::MatmulShape shape{slots(), matrix.n, matrix.k, clprim::detail::choose_format(matrix), options.type};
    shape.route = options.route;
    return plan_matmul(shape, facts(), tuning());
  }

  std::string expected_route() const {
    using clprim::detail::Capability;
    const std::string name = options.route == MatmulRoute::tiled ? "/tiled" : "/few_rows";
    if (facts().shape == clprim::detail::Shape::cpu) return "cpu" + name;
    const bool halves = options.type == Type::f16 && !wide_scales;
    if (facts().has(Capability::mma) && (halves || options.type == Type::bf16)) {
      return (facts().has(name == "/few_rows" ? Capability::bulk_copy : Capability::wgmma) ? "nvidia" : "mma") + name;
    }
    for (const Capability unit : {Capability::turing_mma, Capability::amd_wmma, Capability::intel_dpas}) {
      if (halves && facts().has(unit)) return "mma" + name;
    }
    return (name == "/few_rows" && facts().has(Capability::fast_tf32) ? "nvidia" : "gpu") + name;
  }

  clprim::QuantMatrix matrix;
  clprim::Matmul options;
  std::vector<float> activations, bias, multiplier, addend, expert_weights;
  std::vector<cl_uint> ids;
  std::size_t expert = 0;    // The view to take, if there are no ids.
  std::size_t offset = 0;    // Of every argument in its buffer.
  bool in_place = false;     // The multiplier, or without one the addend, is the output.
  bool wide_scales = false;  // The scales span more than f16 can.

 private:
  static constexpr float nan = std::numeric_limits<float>::quiet_NaN();

  static std::vector<float> spread(const std::vector<float>& packed, std::size_t length, std::size_t stride) {
    if (stride == 0 || packed.empty()) return packed;
    std::vector<float> strided((packed.size() / length - 1) * stride + length, nan);
    for (std::size_t i = 0; i < packed.size(); ++i) strided[i / length * stride + i % length] = packed[i];
    return strided;
  }

  struct Exact {
    double value = 0, tolerance = 0;
  };

  // Up to and with the activation.
  Exact activated(std::size_t slot, std::size_t column) const {
    const std::size_t k = matrix.k;
    const std::size_t chosen = ids.empty() ? expert : ids[slot];
    double sum = 0, magnitude = 0, bias_value = 0;
    if (chosen < matrix.experts) {
      const std::size_t row = chosen * matrix.n + column;
      const float* inputs = activations.data() + (expert_weights.empty() ? slot / options.experts_per_row : slot) * k;
      for (std::size_t first = 0; first < k; first += matrix.group_size) {
        const std::size_t group = row * ((k - 1) / matrix.group_size + 1) + first / matrix.group_size;
        const double shift = matrix.offsets.empty() ? 0 : matrix.offsets[group];
        for (std::size_t i = first; i < std::min(k, first + matrix.group_size); ++i) {
          const double scaled = static_cast<double>(matrix.scales[group]) * matrix.codes[row * k + i];
          sum += inputs[i] * (scaled + shift);
          magnitude += std::abs(inputs[i]) * (std::abs(scaled) + std::abs(shift));
        }
      }
      if (!bias.empty()) bias_value = bias[ids.empty() ? column : row];
    }
    const double relative = options.type == Type::f32 ? 2e-5 : options.type == Type::f16 ? 1e-3 : 8e-3;
    const double product_bound = relative * std::max(1.0, static_cast<double>(k) / 16384) * magnitude;
    return {activate(sum + bias_value, options.activation), 1.2 * product_bound + 1e-5 * std::abs(bias_value)};
  }

  Exact reference(std::size_t row, std::size_t column) const {
    Exact sum = expert_weights.empty() ? activated(row, column) : Exact{};
    for (std::size_t i = 0; !expert_weights.empty() && i < options.experts_per_row; ++i) {
      const std::size_t slot = row * options.experts_per_row + i;
      const Exact part = activated(slot, column);
      sum = {sum.value + expert_weights[slot] * part.value,
             sum.tolerance + std::abs(expert_weights[slot]) * part.tolerance};
    }
    const double factor = multiplier.empty() ? 1 : multiplier[row * matrix.n + column];
    const double added = addend.empty() ? 0 : addend[row * matrix.n + column];
    const double value = sum.value * factor + added;
    const double unit = output_type() == Type::f32 ? 0x1p-24 : output_type() == Type::f16 ? 0x1p-11 : 0x1p-8;
    const double rounding = std::abs(value) * unit + (output_type() == Type::f16 ? 0x1p-25 : 0x1p-126);
    return {value, sum.tolerance * std::abs(factor) + 1e-5 * std::abs(added) + rounding};
  }

  std::string first_error(const std::vector<float>& output) const {
    for (std::size_t i = 0; i < output_rows() * matrix.n; ++i) {
      const Exact exact = reference(i / matrix.n, i % matrix.n);
      if (std::abs(output[i] - exact.value) <= exact.tolerance) continue;
      return "row " + std::to_string(i / matrix.n) + ", column " + std::to_string(i % matrix.n) + " is " +
             std::to_string(output[i]) + ", not " + std::to_string(exact.value);
    }
    return "";
  }
};

}  // namespace test
