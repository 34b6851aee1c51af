// quant_matmul. The weights stay on the device; activations and outputs travel.
#include <algorithm>
#include <cmath>
#include <random>

#include "bench/problem.hpp"
#include "bench/threads.hpp"
#include "bench/twins.hpp"
#include "runtime/half.hpp"

namespace bench {
namespace {

using clprim::QuantMatrix;
using clprim::detail::ceil_div;

constexpr std::size_t checked_rows = 8, checked_columns = 128;
constexpr std::size_t weights_per_thread = 1 << 22;  // Packing fewer is not worth a thread.

enum class Epilogue { none, bias, gelu, residual };  // The last two have the bias as well.

// Repeats a random block whose length no shape is likely to divide.
template <class Element, class Draw>
std::vector<Element> tiled(std::size_t count, Draw draw) {
  constexpr std::size_t block_length = 65537;
  std::vector<Element> block(std::min(count, block_length));
  std::generate(block.begin(), block.end(), draw);
  std::vector<Element> all;
  all.reserve(count);
  while (all.size() < count) {
    all.insert(all.end(), block.data(), block.data() + std::min(block.size(), count - all.size()));
  }
  return all;
}

QuantMatrix random_matrix(const Case& settings, Device& device) {
  QuantMatrix matrix;
  matrix.n = settings.size("n");
  matrix.k = settings.size("k");
  matrix.bits = settings.choice("bits", {"4", "8"}) == 0 ? 4 : 8;
  matrix.group_size = settings.number("group", matrix.group_size);
  device.reserve(static_cast<double>(matrix.n) * static_cast<double>(matrix.k) * matrix.bits / 8);

  std::mt19937 random(1);
  const int largest = 1 << (matrix.bits - 1);
  std::uniform_int_distribution<int> code(-largest, largest - 1);
  matrix.codes = tiled<std::int8_t>(matrix.n * matrix.k, [&] { return static_cast<std::int8_t>(code(random)); });

  // From `least` to twice that, with the significant bits of an f16 or of an f32.
  const int fraction_bits = settings.choice("scales", {"f16", "f32"}) == 0 ? 10 : 23;
  const auto parameters = [&](float least) {
    return tiled<float>(matrix.n * ceil_div(matrix.k, matrix.group_size), [&] {
      return least * (1 + std::ldexp(static_cast<float>(random() >> (32 - fraction_bits)), -fraction_bits));
    });
  };
  matrix.scales = parameters(0x1p-5F / static_cast<float>(largest));
  if (settings.choice("offsets", {"no", "yes"}) == 1) matrix.offsets = parameters(0x1p-7F);
  return matrix;
}

// Up to `most` positions, evenly spread from the first to the last.
std::vector<std::size_t> sample(std::size_t length, std::size_t most) {
  std::vector<std::size_t> positions(std::min(length, most));
  for (std::size_t i = 1; i < positions.size(); ++i) positions[i] = i * (length - 1) / (positions.size() - 1);
  return positions;
}

class Matmul : public Problem {
 public:
  Matmul(const Case& settings, Device& device)
      : device_(device),
        half_(settings.choice("type", {"f16", "f32"}) == 0),
        epilogue_(static_cast<Epilogue>(settings.choice("epilogue", {"none", "bias", "gelu", "residual"}))),
        matrix_(random_matrix(settings, device)) {
    options_.m = settings.size("m");
    options_.type = half_ ? clprim::Type::f16 : clprim::Type::f32;
    options_.batch_invariant = settings.choice("invariant", {"no", "yes"}) == 1;
    options_.route = static_cast<clprim::MatmulRoute>(settings.choice("route", {"automatic", "few_rows", "tiled"}));

    copies_.resize(device.copies_past_cache(ceil_div(matrix_.codes.size() * matrix_.bits, 8)));
    calls_to_warm = copies_.size();
    const std::size_t threads = std::min(copies_.size(), copies_.size() * matrix_.codes.size() / weights_per_thread);
    const bool may_hang = device.facts().identity.architecture() == "zink";  // See docs/devices.md.
    on_threads(copies_.size(), may_hang ? 1 : thread_count(threads),
               [&](std::size_t, std::size_t first, std::size_t end) {
                 clprim::Workspace workspace(device.queue());
                 for (std::size_t i = first; i < end; ++i) copies_[i] = workspace.make_weights(matrix_);
               });

    stand_in_ = device.random_bytes(copies_.size(), copies_.front().device_bytes(), 4);
    activations_ = normal(options_.m, matrix_.k, 1);
    if (epilogue_ != Epilogue::none) options_.bias = bias_ = normal(1, matrix_.n, 2);
    if (epilogue_ == Epilogue::gelu) options_.activation = clprim::Activation::gelu;
    if (epilogue_ == Epilogue::residual) options_.addend = addend_ = normal(options_.m, matrix_.n, 3);
    output_ = device.allocate(options_.m, matrix_.n * element_bytes());
    inputs = {{activations_, 0, options_.m * matrix_.k * element_bytes()}};
    outputs = {{output_, 0, options_.m * matrix_.n * element_bytes()}};
  }

  std::function<void()> bind(KernelSet& kernels, Record& record) override {
    record.numbers["stored_bytes"] = static_cast<double>(copies_.front().device_bytes());
    return [this, &kernels] {
      kernels.workspace.quant_matmul(activations_, copies_[turn_++ % copies_.size()], output_, options_);
    };
  }

  bool is_right() override {
    const std::vector<double> bias = row_of(bias_, 0, matrix_.n);
    for (const std::size_t row : sample(options_.m, checked_rows)) {
      const std::vector<double> activations = row_of(activations_, row, matrix_.k);
      const std::vector<double> addend = row_of(addend_, row, matrix_.n);
      const std::vector<double> output = row_of(output_, row, matrix_.n);
      if (!std::all_of(output.begin(), output.end(), [](double value) { return std::isfinite(value); })) return false;
      for (const std::size_t column : sample(matrix_.n, checked_columns)) {
        if (!is_within_bound(output[column], activations, column, bias[column], addend[column])) return false;
      }
    }
    return true;
  }

  Twin twin() override {
    if (half_ || epilogue_ != Epilogue::none || !twins::Weights::can_hold(matrix_)) return {};
    const std::vector<twins::Weights> copies(copies_.size(), twins::Weights(matrix_));
    return {"vector multiply-adds, threads", [this, copies, turn = std::size_t{0}](const HostPorts& host) mutable {
              copies[turn++ % copies.size()].multiply(static_cast<float*>(host.inputs[0]), options_.m,
                                                      static_cast<float*>(host.outputs[0]));
            }};
  }

  std::vector<Floor> floors(const KernelSet& kernels) override {
    const std::size_t bytes = copies_.front().device_bytes();
    const double multiply_adds = static_cast<double>(options_.m) * static_cast<double>(matrix_.codes.size());
    return {read_floor(device_, stand_in_, bytes, copies_.size()),
            arithmetic_floor(device_, kernels, options_.type, multiply_adds)};
  }

  std::vector<cl::Buffer> resident_buffers() const override {
    if (epilogue_ == Epilogue::none) return {stand_in_};
    if (epilogue_ == Epilogue::residual) return {stand_in_, bias_, addend_};
    return {stand_in_, bias_};
  }

 private:
  std::size_t element_bytes() const { return half_ ? sizeof(cl_half) : sizeof(float); }

  cl::Buffer normal(std::size_t rows, std::size_t columns, cl_uint seed) const {
    cl::Buffer buffer = device_.allocate(rows, columns * element_bytes());
    device_.fill("fill_normal", rows * columns, buffer, cl_uint{half_}, seed);
    return buffer;
  }

  // Zeros for a buffer that the case does not use.
  std::vector<double> row_of(const cl::Buffer& buffer, std::size_t row, std::size_t length) const {
    std::vector<double> values(length);
    if (buffer() == nullptr) return values;
    if (half_) {
      const std::vector<cl_half> halves = device_.read<cl_half>(buffer, row * length, length);
      std::transform(halves.begin(), halves.end(), values.begin(), clprim::detail::half_to_float);
    } else {
      const std::vector<float> floats = device_.read<float>(buffer, row * length, length);
      std::copy(floats.begin(), floats.end(), values.begin());
    }
    return values;
  }

  // The documented bound, against a sum in double.
  bool is_within_bound(double output, const std::vector<double>& activations, std::size_t column, double bias,
                       double addend) const {
    const std::size_t groups = ceil_div(matrix_.k, matrix_.group_size);
    double sum = bias;
    double magnitude = 0;
    for (std::size_t group = 0, i = 0; group < groups; ++group) {
      const double scale = matrix_.scales[column * groups + group];
      const double offset = matrix_.offsets.empty() ? 0 : matrix_.offsets[column * groups + group];
      for (; i < std::min(matrix_.k, (group + 1) * matrix_.group_size); ++i) {
        const double scaled = scale * matrix_.codes[column * matrix_.k + i];
        sum += activations[i] * (scaled + offset);
        magnitude += std::abs(activations[i]) * (std::abs(scaled) + std::abs(offset));
      }
    }
    const double exact = (epilogue_ == Epilogue::gelu ? sum * (1 + std::erf(sum / std::sqrt(2.0))) / 2 : sum) + addend;
    const double of_product = (half_ ? 1e-3 : 2e-5) * std::max(1.0, static_cast<double>(matrix_.k) / 16384) * magnitude;
    const double of_epilogue = 1e-5 * (std::abs(sum) + std::abs(bias) + std::abs(addend));
    const double rounding = (half_ ? 0x1p-11 : 0x1p-24) * std::abs(exact) + 0x1p-24;
    return std::abs(output - exact) <= 1.2 * of_product + of_epilogue + rounding;
  }

  Device& device_;
  bool half_;
  Epilogue epilogue_;
  QuantMatrix matrix_;
  clprim::Matmul options_;
  std::vector<clprim::QuantWeights> copies_;
  std::size_t turn_ = 0;
  cl::Buffer activations_, bias_, addend_, output_;
  cl::Buffer stand_in_;  // As many bytes as the copies, for the floors.
};

}  // namespace

std::unique_ptr<Problem> make_matmul(const Case& settings, Device& device) {
  settings.allow_only({"m", "k", "n", "bits", "group", "type", "scales", "offsets", "epilogue", "invariant", "route"});
  return std::make_unique<Matmul>(settings, device);
}

}  // namespace bench
