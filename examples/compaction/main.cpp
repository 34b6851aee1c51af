// Stream compaction between two kernels of your own. One flags records, compact_indices lists them, and the other
// works on that list. The number of records stays on the device, so nothing waits until the one read at the end.
#define CL_HPP_ENABLE_EXCEPTIONS
#include <clprim/clprim.hpp>

#include <iostream>
#include <vector>

#include "common/device_flag.hpp"

constexpr const char* kernels = R"(
kernel void flag_expensive(global const uint* prices, uint limit, global uint* flags) {
  const size_t i = get_global_id(0);
  flags[i] = prices[i] > limit;
}

// Runs once for every record, since only the device knows how many were selected.
kernel void halve_selected(global uint* prices, global const uint* indices, global const uint* selected) {
  const size_t i = get_global_id(0);
  if (i < *selected) prices[indices[i]] /= 2;
}
)";

int main(int argc, char** argv) try {
  constexpr cl_uint count = 1000000, limit = 900;
  constexpr std::size_t bytes = count * sizeof(cl_uint);
  std::vector<cl_uint> prices(count);
  for (cl_uint i = 0; i < count; ++i) prices[i] = i * 2654435761U % 1000;

  const cl::Device device = example::device_from_command_line(argc, argv);
  const cl::Context context(device);
  cl::CommandQueue queue(context, device);
  const cl::Program program(context, kernels);
  program.build("-cl-std=CL1.2");
  cl::KernelFunctor<cl::Buffer, cl_uint, cl::Buffer> flag_expensive(program, "flag_expensive");
  cl::KernelFunctor<cl::Buffer, cl::Buffer, cl::Buffer> halve_selected(program, "halve_selected");

  const cl::Buffer records(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, prices.data());
  const cl::Buffer flags(context, CL_MEM_READ_WRITE, bytes), indices(context, CL_MEM_READ_WRITE, bytes);
  const cl::Buffer selected(context, CL_MEM_READ_WRITE, sizeof(cl_uint));

  clprim::Workspace workspace(queue);
  const cl::Event flagged = flag_expensive({queue, cl::NDRange(count)}, records, limit, flags);
  const cl::Event listed = workspace.compact_indices(flags, indices, selected, count, {flagged});
  const clprim::Waits halved{halve_selected({queue, listed, cl::NDRange(count)}, records, indices, selected)};

  std::vector<cl_uint> result(count);
  queue.enqueueReadBuffer(records, CL_TRUE, 0, bytes, result.data(), &halved);

  std::size_t changed = 0;
  for (cl_uint i = 0; i < count; ++i) {
    if (result[i] != (prices[i] > limit ? prices[i] / 2 : prices[i])) throw std::runtime_error("the CPU disagrees");
    if (result[i] != prices[i]) ++changed;
  }
  std::cout << "Halved " << changed << " of " << count << " prices, by the route " << workspace.last_route()
            << ". The CPU agrees.\n";
} catch (const cl::Error& error) {
  std::cerr << "compaction: " << error.what() << " failed with status " << error.err() << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << "compaction: " << error.what() << '\n';
  return 1;
}
