// All that a plan may know about a device. Vendor quirks are settled here and nowhere else.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "clprim/detail/opencl_c.h"
#include "runtime/capabilities.hpp"
#include "runtime/device_identity.hpp"
#include "runtime/numbers.hpp"

namespace clprim::detail {

struct Tuning;

enum class Shape {
  cpu,  // A few work-items, each streaming its own range; no barriers and no local memory.
  gpu,  // Work-groups of at least min_gpu_group items that share local memory.
};

inline constexpr std::size_t min_gpu_group = 64;
inline constexpr cl_ulong large_buffer_bytes = cl_ulong{1} << 32;

// The defaults describe a modest GPU with no extensions.
struct DeviceFacts {
  Shape shape = Shape::gpu;
  DeviceIdentity identity;
  std::size_t compute_units = 16;    // A CPU's cores. For a GPU an estimate, which may steer only the speed.
  std::size_t reported_units = 0;    // What a GPU's driver says.
  std::size_t max_group_size = 256;  // A power of two.
  std::array<std::size_t, 3> max_group_extent{256, 256, 64};
  std::size_t max_groups_x = SIZE_MAX;  // In one launch.
  std::size_t local_memory_bytes = 32 * kib;
  std::size_t max_buffer_bytes = 1024 * mib;
  std::size_t max_loop_turns = 0;  // A work-item's loops end silently after this many turns in all. 0: no limit.
  std::size_t fatal_private_bytes = SIZE_MAX;  // A kernel with this much private memory may crash the driver.
  bool misreports_kernels = false;             // What the driver says of a built kernel's limits is not to be believed.
  bool force_index64 = false;
  bool takes_null_buffers = false;       // clvk refuses them, and llvmpipe reads through them on a branch not taken.
  bool inlines_by_itself = false;        // And does worse if told to. See INLINE in cl/base.clh.
  bool wants_large_buffer_flag = false;  // Without it, addresses in a buffer have 32 bits.
  bool unrolls_no_loop = false;
  bool has_f64 = false;

  Capabilities capabilities;  // None for portable kernels.
  int newest_language = 120;
  std::size_t native_subgroup_width = 0;
  std::size_t promised_local_memory_bytes = 32 * kib;  // What is left without large_local_memory.

  bool has(Capability capability) const { return capabilities[static_cast<std::size_t>(capability)]; }
  void add(Capability capability) { capabilities.set(static_cast<std::size_t>(capability)); }
  // The version of OpenCL C that the capabilities need.
  int language() const;
  // The width of the hardware's sub-groups, if the capabilities reach them; else 0.
  std::size_t subgroup_width() const;
};

// `choices` is the value of CLPRIM_KERNELS: words separated by commas.
DeviceFacts read_device_facts(cl_device_id device, std::string_view choices);

// Sets compute_units.
void estimate_units(DeviceFacts& facts, const Tuning& tuning);

// Gives up the most advanced capabilities, after a program failed to build. False if none is left.
bool fall_back(DeviceFacts& facts);

// Lowers the work-group limit below `size`, which a built kernel could not run. False if it cannot go lower.
bool shrink_groups(DeviceFacts& facts, std::size_t size);

}  // namespace clprim::detail
