// All that a plan may know about a device. Vendor quirks are settled here and nowhere else.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "clprim/detail/opencl_c.h"
#include "runtime/numbers.hpp"

namespace clprim::detail {

enum class Shape {
  cpu,  // A few work-items, each streaming its own range; no barriers and no local memory.
  gpu,  // Work-groups of at least min_gpu_group items that share local memory.
};

inline constexpr std::size_t min_gpu_group = 64;

// The defaults describe a modest GPU with no extensions.
struct DeviceFacts {
  Shape shape = Shape::gpu;
  std::size_t compute_units = 16;
  std::size_t max_group_size = 256;  // A power of two.
  std::array<std::size_t, 3> max_group_extent{256, 256, 64};
  std::size_t local_memory_bytes = 32 * kib;
  std::size_t max_buffer_bytes = 1024 * mib;
  std::size_t max_loop_turns = 0;   // A work-item's loops end silently after this many turns in all. 0: no limit.
  bool misreports_kernels = false;  // What the driver says of a built kernel's limits is not to be believed.
  bool force_index64 = false;

  // Beyond OpenCL C 1.2; all off for portable kernels.
  int nvidia_sm = 0;  // The compute capability as 10 * major + minor. Nonzero promises inline PTX and warps of 32.
  bool wgmma = false;
  bool sub_groups = false;
  bool integer_dot = false;
  bool x86_avx2 = false;  // These three promise inline x86 assembly. AVX2 includes FMA and F16C.
  bool x86_avx512 = false;
  bool x86_vnni = false;  // On 512 bits with AVX-512, else on 256.
  int language = 120;     // The OpenCL C version that the extensions above need.

  // What the driver itself promises, where the limits above go beyond it.
  std::size_t promised_local_memory_bytes = 32 * kib;
};

// `choices` is the value of CLPRIM_KERNELS: words separated by commas.
DeviceFacts read_device_facts(cl_device_id device, std::string_view choices);

// Gives up the most advanced feature still in use, after a program failed to build. False if none is left.
bool drop_feature(DeviceFacts& facts);

// Lowers the work-group limit below `size`, which a built kernel could not run. False if it cannot go lower.
bool shrink_groups(DeviceFacts& facts, std::size_t size);

}  // namespace clprim::detail
