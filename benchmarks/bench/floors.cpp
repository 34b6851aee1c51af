#include "bench/floors.hpp"

#include <algorithm>
#include <cmath>

namespace bench {
namespace {

constexpr std::size_t vector_bytes = 16;
constexpr cl_uint never = 0x7FC12345;

// Asks for the event, as every operation does. A kernel does not keep its buffers, so this does.
std::function<void()> launcher(const Device& device, const cl::Kernel& kernel, std::size_t count, std::size_t run,
                               const cl::Buffer& kept = {}) {
  return [&device, kernel, count, run, kept] {
    cl::Event event;
    device.launch(kernel, count, run, &event);
  };
}

struct Instruction {
  const char* floor;
  const char* kernel;
  std::size_t multiply_adds;  // For each work-item.
};

Instruction instruction_for(const Device& device, const KernelSet& kernels, clprim::Type type) {
  constexpr std::size_t warp = 32;
  if (has_tensor_cores(kernels.facts)) {
    if (type == clprim::Type::i8) return {"int8 mma", "multiply_bytes", 16 * 8 * 32 / warp};
    return {"f16 mma", "multiply_halves", 16 * 8 * 16 / warp};
  }
  return {"f32 FMA", "multiply_floats", device.spread().float_lanes};
}

}  // namespace

Floor launch_floor(const Device& device, const std::vector<cl::Buffer>& buffers) {
  const std::string count = std::to_string(buffers.size());
  cl::Kernel kernel = device.kernel(("empty_with_" + count).c_str());
  for (cl_uint i = 0; i < buffers.size(); ++i) kernel.setArg(i, buffers[i]);
  return {buffers.empty() ? "empty kernel" : count + " buffers", static_cast<double>(buffers.size()),
          launcher(device, kernel, 1, 1)};
}

Floor copy_floor(const Device& device, const cl::Buffer& from, const cl::Buffer& to, std::size_t bytes) {
  const cl_ulong vectors = std::max<std::size_t>(1, bytes / vector_bytes);
  return {"copy", 2 * static_cast<double>(bytes),
          launcher(device, device.kernel("copy_vectors", vectors, from, to), vectors, device.spread().copy_run)};
}

Floor read_floor(Device& device, const cl::Buffer& from, std::size_t bytes, std::size_t copies) {
  const cl_ulong vectors = std::max<std::size_t>(1, bytes / vector_bytes);
  const cl::Buffer sink = device.allocate(1, sizeof never);
  cl::Kernel kernel = device.kernel("read_vectors", vectors, cl_ulong{0}, from, sink, never);
  return {"read", static_cast<double>(bytes),
          [launch = launcher(device, kernel, vectors, device.spread().read_run, sink), kernel, from, vectors, copies,
           turn = std::size_t{0}]() mutable {
            kernel.setArg(1, cl_ulong{turn++ % copies * vectors});
            launch();
          }};
}

Floor arithmetic_floor(Device& device, const KernelSet& kernels, clprim::Type type, double multiply_adds) {
  constexpr std::size_t groups_per_unit = 4;
  constexpr double most_turns = 1 << 15;  // Some drivers cut longer loops short.
  const Instruction instruction = instruction_for(device, kernels, type);
  const std::size_t wave = device.facts().compute_units * groups_per_unit * device.spread().group;
  const double wave_turns =
      multiply_adds / static_cast<double>(wave * device.spread().chains * instruction.multiply_adds);
  const double waves = std::ceil(wave_turns / most_turns);

  const cl::Buffer sink = device.allocate(1, sizeof never);
  const auto turns = static_cast<cl_uint>(std::round(wave_turns / waves));
  const cl::Kernel kernel = device.kernel(instruction.kernel, turns, sink, never);
  return {instruction.floor, 2 * multiply_adds,
          launcher(device, kernel, static_cast<std::size_t>(waves) * wave, 1, sink)};
}

}  // namespace bench
