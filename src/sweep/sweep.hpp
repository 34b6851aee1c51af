// Builds and launches the kernels of a sweep.
#pragma once

#include <string>

#include "clprim/scan.hpp"
#include "runtime/call.hpp"
#include "sweep/plan.hpp"

namespace clprim::detail {

// The elements to sweep: `bound` of them, or fewer if the device holds a count.
struct Count {
  std::size_t bound = 0;
  Range on_device;
};

Count check_count(Call& call, std::size_t count, const View& device_count);

// cl/<folder>/cpu.cl or gpu.cl, built for this plan.
Program& sweep_program(Call& call, const std::string& folder, const SweepPlan& plan, Defines defines);

// The macros of cl/common/values.clh.
Defines value_defines(Type type, Reduction reduction);

// The tiles' states for a look-back.
Range look_back_states(Call& call, const SweepPlan& plan);

std::string sweep_route(const SweepPlan& plan, const DeviceFacts& facts);

// Launches a kernel that starts with SWEEP_PARAMETERS, with a group for each chunk.
template <class... Values>
void launch_sweep(Call& call, const Program& program, const char* kernel, const SweepPlan& plan, const Count& count,
                  const Values&... arguments) {
  call.launch(program, kernel, Grid::groups({plan.chunks}, {plan.group}), cl_ulong{count.bound}, count.on_device,
              static_cast<cl_uint>(plan.shift), cl_ulong{plan.chunk_length}, static_cast<cl_uint>(plan.chunks),
              arguments...);
}

}  // namespace clprim::detail
