// Every stored format, through gather_rows and both routes of the product. The host's importer is the reference here,
// and tests/python/test_importers.py holds both sides to the gguf package.
//
// Each format has programs of its own. A GPU, or CLPRIM_TEST_FORMATS=all, tries them all; elsewhere a few stand for the
// rest, which between them have every part of the decoder.
#include <cstdlib>
#include <numeric>

#include "harness/random_gguf.hpp"
#include "matmul/product.hpp"

namespace {

using bench::GgufKind;
using bench::GgufValues;
using clprim::GgufType;
using clprim::MatmulRoute;
using clprim::QuantMatrix;
using clprim::QuantWeights;
using clprim::Type;
using clprim::detail::Scales;
using std::size_t;
using test::Array;
using test::workspace;
using Data = std::vector<std::uint8_t>;
using Floats = std::vector<float>;
using Ids = std::vector<cl_uint>;

// Oclgrind reports every type of device at once.
bool tries_all() {
  return (test::device().getInfo<CL_DEVICE_TYPE>() & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) == CL_DEVICE_TYPE_GPU ||
         std::getenv("CLPRIM_TEST_FORMATS") != nullptr;
}

const GgufKind& kind_of(GgufType type) {
  const auto& kinds = clprim::detail::gguf_kinds();
  return *std::find_if(kinds.begin(), kinds.end(), [&](const GgufKind& kind) { return kind.type == type; });
}

struct Tensor {
  Tensor(GgufType type, size_t rows, size_t columns, size_t stacked = 1)
      : kind(kind_of(type)), n(rows), k(columns), experts(stacked), data(bench::random_gguf(kind, experts * n * k)) {}

  QuantWeights load() const { return workspace().load_gguf({{data.data(), data.size()}, kind.type, n, k, experts}); }
  GgufValues expert(size_t index) const {
    return bench::values_of(kind, &data[index * (data.size() / experts)], n * k);
  }

  const GgufKind& kind;
  size_t n, k, experts;
  Data data;
};

GgufValues values_of(const QuantMatrix& matrix) {
  QuantMatrix bound = matrix;
  bound.offsets.clear();
  GgufValues values{dequantize(matrix), dequantize(bound)};
  for (size_t i = 0; i < values.weights.size(); ++i) {
    values.magnitudes[i] = std::abs(values.magnitudes[i]) + std::abs(values.weights[i] - values.magnitudes[i]);
  }
  return values;
}

Floats gathered(const QuantWeights& weights, const Ids& ids) {
  const Array<float> rows(ids.size() * weights.k(), 1, CL_MEM_WRITE_ONLY);
  workspace().gather_rows(weights, Array<cl_uint>(ids, 2, CL_MEM_READ_ONLY), rows, {ids.size(), Type::f32});
  CHECK(test::route() == "any/gather_rows");
  return rows.read();
}

// No weight is above 1, and only the importer's offsets are rounded.
void check_rows(const QuantWeights& weights, const GgufValues& exact, bool has_offsets) {
  Ids ids(weights.n());
  std::iota(ids.begin(), ids.end(), 0);
  const Floats rows = gathered(weights, ids);
  size_t wrong = 0;
  for (size_t i = 0; i < rows.size(); ++i) wrong += !(std::abs(rows[i] - exact.weights[i]) <= (has_offsets ? 3e-7 : 0));
  CHECK(wrong == 0);
}

// Every other row of activations is a single one, which shows its weights undiluted.
void check_product(const QuantWeights& weights, const GgufValues& exact, size_t m, Type type, MatmulRoute route) {
  INFO("m = ", m, ", type ", static_cast<int>(type), ", route ", static_cast<int>(route));
  const size_t n = weights.n(), k = weights.k();
  Floats activations = test::random_values(m * k, 1, type, 4);
  for (size_t i = 0; i < activations.size(); ++i) {
    if (i / k % 2 == 1) activations[i] = i % k == i / k * 37 % k ? 1 : 0;
  }
  const test::Numbers output(Floats(m * n, NAN), type, 0, CL_MEM_WRITE_ONLY);
  clprim::Matmul options{m, type};
  options.route = route;
  workspace().quant_matmul(test::Numbers(activations, type, 0, CL_MEM_READ_ONLY), weights, output, options);
  CHECK(test::route().find("fallback") == std::string::npos);
  if (route == MatmulRoute::few_rows) CHECK(test::route().find("/few_rows") != std::string::npos);
  if (route == MatmulRoute::tiled) CHECK(test::route().find("/tiled") != std::string::npos);

  const Floats got = output.read();
  size_t wrong = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    double sum = 0, magnitude = 0;
    for (size_t at = 0; at < k; ++at) {
      sum += double{activations[i / n * k + at]} * exact.weights[i % n * k + at];
      magnitude += std::abs(activations[i / n * k + at]) * exact.magnitudes[i % n * k + at];
    }
    const double bound = type == Type::f16    ? 1e-3 * magnitude + 0x1p-11 * std::abs(sum)
                         : type == Type::bf16 ? 8e-3 * magnitude + 0x1p-8 * std::abs(sum)
                                              : 2e-5 * magnitude;
    wrong += !(std::abs(got[i] - sum) <= bound + 3e-7);
  }
  CHECK(wrong == 0);
}

void check_products(const QuantWeights& weights, const GgufValues& exact) {
  check_product(weights, exact, 4, Type::f16, MatmulRoute::few_rows);
  if (!test::small() || tries_all()) check_product(weights, exact, 40, Type::f16, MatmulRoute::tiled);
  if (!tries_all() || test::small()) return;
  for (const size_t m : {1, 2, 7, 16, 30}) check_product(weights, exact, m, Type::f16, MatmulRoute::few_rows);
  for (const size_t m : {100, 260}) check_product(weights, exact, m, Type::f16, MatmulRoute::tiled);
  check_product(weights, exact, 6, Type::f32, MatmulRoute::few_rows);
  for (const size_t m : {2, 6}) check_product(weights, exact, m, Type::bf16, MatmulRoute::few_rows);
  check_product(weights, exact, 40, Type::bf16, MatmulRoute::tiled);
}

void check_type(GgufType type) {
  const size_t block = kind_of(type).block_weights;
  const Tensor tensor(type, 37, block == 256 ? 1280 : block == 32 ? 1120 : 1101, 2);
  const test::Tuned pieces({{"load_piece_kib", 1}});
  const QuantWeights weights = tensor.load().expert(1);
  CHECK(test::route() == "any/repack");
  check_rows(weights, tensor.expert(1), tensor.kind.format.offsets);
  check_products(weights, tensor.expert(1));
}

bool is_one_of(GgufType type, std::initializer_list<GgufType> types) {
  return std::count(types.begin(), types.end(), type) != 0;
}

bool stands_for_others(GgufType type) {
  if (test::small()) return type == GgufType::iq4_xs;
  if (test::family() != "cpu") return is_one_of(type, {GgufType::q3_k, GgufType::q5_k});
  return is_one_of(type, {GgufType::q2_k, GgufType::q5_k, GgufType::iq4_xs, GgufType::f16});
}

}  // namespace

// A case for each, so that they can run side by side.
#define GGUF_CASE(name)                                                                                      \
  TEST_CASE("GGUF " #name ": rows and products") {                                                           \
    if (!tries_all() && !stands_for_others(GgufType::name)) return test::skip("other formats stand for it"); \
    check_type(GgufType::name);                                                                              \
  }
GGUF_CASE(f32)
GGUF_CASE(f16)
GGUF_CASE(bf16)
GGUF_CASE(q4_0)
GGUF_CASE(q4_1)
GGUF_CASE(q5_0)
GGUF_CASE(q5_1)
GGUF_CASE(q8_0)
GGUF_CASE(q2_k)
GGUF_CASE(q3_k)
GGUF_CASE(q4_k)
GGUF_CASE(q5_k)
GGUF_CASE(q6_k)
GGUF_CASE(iq4_nl)
GGUF_CASE(iq4_xs)
GGUF_CASE(mxfp4)

TEST_CASE("every GGUF type stays within a tenth of its size in the file") {
  for (const GgufKind& kind : clprim::detail::gguf_kinds()) {
    CAPTURE(bench::name_of(kind));
    CHECK(clprim::supports_gguf(kind.type));
    CHECK(10 * kind.format.expert_bytes(16, 256) <= 11 * (16 * 256 / kind.block_weights * kind.block_bytes));
  }
  for (const int id : {-1, 4, 9, 15, 16, 35, 40, 1000}) CHECK(!clprim::supports_gguf(static_cast<GgufType>(id)));
}

TEST_CASE("matrices of 2, 3, 5 and 6 bits") {
  if (test::small() && !tries_all()) return test::skip("a small run");
  for (const int bits : {2, 3, 5, 6}) {
    CAPTURE(bits);
    const QuantMatrix matrix =
        test::random_matrix({Type::f16, bits, size_t{16} << bits % 3, bits == 3, bits == 5}, 21, 150);
    const QuantWeights weights = workspace().make_weights(matrix);
    CHECK(weights.device_bytes() == 6 * (128 * bits + (bits == 2 ? 32 : bits == 3 ? 256 : bits == 5 ? 64 : 128)));
    if (tries_all() || bits == 6) check_products(weights, values_of(matrix));
    if (tries_all() || test::family() == "cpu") check_rows(weights, values_of(matrix), bits == 5);
  }
}

TEST_CASE("whole zero points are stored as f16, and columns in any order of groups") {
  QuantMatrix matrix = test::random_matrix({}, 19, 200);
  matrix.offsets = matrix.scales;
  for (size_t i = 0; i < matrix.offsets.size(); ++i) matrix.offsets[i] *= static_cast<float>(i % 16) - 7;
  CHECK(clprim::detail::choose_format(matrix).scales == Scales::zero_points);
  if (test::small() && !tries_all()) return test::skip("a small run");

  std::mt19937 engine(3);
  for (const bool even : {true, false}) {
    CAPTURE(even);
    matrix.group_ids.resize(matrix.k);
    for (size_t i = 0; i < matrix.k; ++i) matrix.group_ids[i] = static_cast<cl_uint>(even ? i / 32 : engine() % 3 * 2);
    std::shuffle(matrix.group_ids.begin(), matrix.group_ids.end(), engine);
    const QuantWeights weights = workspace().make_weights(matrix);
    CHECK(weights.k() == 200);
    if (even) CHECK(weights.device_bytes() == 2 * 4 * 640 + 4 * 200);
    check_rows(weights, values_of(matrix), true);
    check_product(weights, values_of(matrix), 4, Type::f16, MatmulRoute::few_rows);
    if (tries_all()) check_products(weights, values_of(matrix));
  }
}

TEST_CASE("weights beyond f16's range keep their values") {
  using clprim::detail::fit_to_half;
  const auto fits = [](GgufType type, const clprim::detail::WeightRange& range) {
    clprim::detail::WeightFormat format = kind_of(type).format;
    fit_to_half(format, range);
    return format.fits_half;
  };
  CHECK((fits(GgufType::q4_0, {8188, 0, 1e-7F}) && !fits(GgufType::q4_0, {8192, 0, 1})));
  CHECK((fits(GgufType::q4_k, {4000, 100, 1}) && !fits(GgufType::q4_k, {4000, 2000, 1})));
  CHECK((fits(GgufType::mxfp4, {0x1p50F, 0, 0x1p30F}) && !fits(GgufType::mxfp4, {1, 0, 0x1p-40F})));
  CHECK((fits(GgufType::bf16, {1, 0, 0x1p-30F}) && !fits(GgufType::bf16, {1, 0, 0x1p-33F})));
  CHECK((fits(GgufType::f16, {65504, 0, 0x1p-24F}) && !fits(GgufType::f32, {1, 0, 1})));

  // Weights of up to 2^28 meet one activation of 2^-14.
  Tensor tensor(GgufType::iq4_xs, 20, 256);
  tensor.data[19 * tensor.kind.block_bytes + 1] = 0x78;  // The high byte of a unit.
  Floats activations(2 * tensor.k);
  activations[5] = activations[tensor.k + 200] = 0x1p-14F;
  const test::Numbers output(Floats(2 * tensor.n), Type::f16, 0, CL_MEM_WRITE_ONLY);
  clprim::Matmul options{2, Type::f16};
  options.route = MatmulRoute::few_rows;
  workspace().quant_matmul(test::Numbers(activations, Type::f16, 0, CL_MEM_READ_ONLY), tensor.load(), output, options);
  const Floats exact = tensor.expert(0).weights, got = output.read();
  CHECK(std::abs(exact[19 * 256 + 5]) > 65504);
  CHECK(got[19] == test::to_half_precision(exact[19 * 256 + 5] * 0x1p-14F));
  CHECK(got[39] == test::to_half_precision(exact[19 * 256 + 200] * 0x1p-14F));
}

TEST_CASE("gather_rows: ids out of range, a device count, and 16-bit outputs") {
  const Tensor tensor(GgufType::iq4_xs, 17, 256);
  const QuantWeights weights = tensor.load();
  const Floats exact = tensor.expert(0).weights, rows = gathered(weights, {16, 17, 3, clprim::no_row, 31, 16});
  for (size_t i = 0; i < 256; ++i) {
    CHECK((rows[i] == exact[16 * 256 + i] && rows[512 + i] == exact[3 * 256 + i] && rows[1280 + i] == rows[i]));
    CHECK((rows[256 + i] == 0 && rows[768 + i] == 0 && rows[1024 + i] == 0));
  }
  for (const Type type : {Type::f16, Type::bf16}) {
    const Array<cl_ushort> output(2 * 256, 3);
    workspace().gather_rows(weights, Array<cl_uint>(Ids{9, 1}), output, {2, type, Array<cl_uint>(Ids{1}, 1)});
    const std::vector<cl_ushort> bits = output.read();
    for (size_t i = 0; i < 256; ++i) {
      const float weight = exact[9 * 256 + i];
      int exponent = 0;
      const float eight_bits = std::nearbyint(std::ldexp(std::frexp(weight, &exponent), 8));
      if (type == Type::f16) CHECK(clprim::detail::half_to_float(bits[i]) == test::to_half_precision(weight));
      if (type == Type::bf16) CHECK(clprim::detail::bfloat_to_float(bits[i]) == std::ldexp(eight_bits, exponent - 8));
      CHECK(bits[256 + i] == Array<cl_ushort>::untouched());
    }
  }

  const Array<cl_uint> ids(2);
  const Array<float> output(2 * 256);
  const auto refused = [&](const QuantWeights& of, const clprim::Elements& elements, const char* part) {
    test::check_refused([&] { workspace().gather_rows(of, ids, output, elements); }, {"gather_rows", part});
  };
  refused(weights, {2}, "type is u32");
  refused(weights, {2, Type::f32, {}, {2}}, "segments");
  refused(weights, {3000, Type::f32}, "ids");
  refused({}, {2, Type::f32}, "weights is empty");
  refused(Tensor(GgufType::iq4_xs, 1, 256, 2).load(), {2, Type::f32}, "2 experts");
  CHECK_SAME(output.read(), Floats(2 * 256, Array<float>::untouched()));
  CHECK_SAME(gathered(Tensor(GgufType::iq4_xs, 0, 256).load(), {0}), Floats(256, 0));
}

TEST_CASE("load_gguf names what is wrong with a tensor") {
  Tensor tensor(GgufType::iq4_xs, 40, 512);
  const auto refused = [&](GgufType type, size_t n, size_t k, size_t bytes, std::initializer_list<const char*> parts) {
    test::check_refused([&] { workspace().load_gguf({{tensor.data.data(), bytes}, type, n, k}); }, parts);
  };
  const size_t bytes = tensor.data.size();
  refused(GgufType::iq4_xs, 40, 512, bytes - 1, {"load_gguf", "10879 bytes", "IQ4_XS", "10880"});
  refused(GgufType::iq4_xs, 39, 512, bytes, {"10880 bytes", "10608"});
  refused(GgufType::iq4_xs, 512, 40, bytes, {"k is 40", "multiple of 256"});
  refused(GgufType{16}, 40, 512, bytes, {"IQ2_XXS (16)", "MXFP4 (39)"});
  refused(GgufType{35}, 40, 512, bytes, {"TQ2_0 (35)"});
  refused(GgufType::f32, size_t{1} << 31, 0, 0, {"n is 2147483648"});
  tensor.data[77 * 136 + 1] = 0xFC;
  refused(GgufType::iq4_xs, 40, 512, bytes, {"load_gguf", "scales[616] is not finite"});
}

TEST_CASE("load_gguf returns while the queue is held up, and its data is then free") {
  if (test::on_oclgrind()) return test::skip("its flush waits for the gate");
  Tensor tensor(GgufType::iq4_xs, 5, 256);
  const GgufValues exact = tensor.expert(0);
  cl::UserEvent gate(test::context());
  const std::vector<cl::Event> held{gate};
  cl::Event marker;
  test::queue().enqueueMarkerWithWaitList(&held, &marker);
  const QuantWeights weights = tensor.load();
  std::fill(tensor.data.begin(), tensor.data.end(), 0);
  gate.setStatus(CL_COMPLETE);
  weights.ready().wait();
  check_rows(weights, exact, false);
}
