// What a device offers beyond OpenCL C 1.2. capabilities.cpp has a row for each capability.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace clprim::detail {

enum class Capability {
  ptx,
  ordered_groups,
  large_groups,
  dp4a,
  scoped_memory,
  turing_mma,
  mma,
  fast_tf32,
  bulk_copy,
  bulk_copy_to_cta,
  extended_local_memory,
  large_local_memory,
  wgmma,
  khr_subgroups,
  intel_subgroups,
  amd_subgroups,
  subgroup_size_attribute,
  integer_dot,
  fp16,
  amd_dot,
  amd_mixed_dot,
  arm_dot,
  qcom_dot,
  amd_wmma,
  intel_dpas,
  intel_dpas_16,
  avx2,
  avx512,
  vnni,
  vpopcnt,
  count,
};

inline constexpr auto capability_count = static_cast<std::size_t>(Capability::count);
using Capabilities = std::bitset<capability_count>;

// What the driver says of a device.
struct DeviceReport {
  std::string platform, name, vendor;
  std::string extensions;  // With a blank before and after each.
  int language = 120;      // The newest OpenCL C.
  int nvidia_sm = 0;       // On NVIDIA's own driver, the compute capability as 10 * major + minor.
  bool is_cpu = false;
  bool fast_mixed_dot = false;           // Khronos's dot of signed with unsigned bytes is accelerated.
  std::size_t least_intel_subgroup = 0;  // The narrowest sub-group that a kernel may ask for, if the driver lists them.
  std::size_t subgroup_width = 0;        // A power of two from 8 to 64, or 0.

  bool names(std::string_view extension) const {
    return extensions.find(" " + std::string(extension) + " ") != std::string::npos;
  }
};

struct CapabilityRow {
  Capability name;
  const char* macro;  // 1 or 0 in every kernel.
  bool (*detect)(const DeviceReport&);
  std::optional<Capability> fallback;  // It needs this one, which is left when it fails. None: standard OpenCL.
  bool needs_newest_language = false;

  std::size_t index() const { return static_cast<std::size_t>(name); }
};

// In the order of the enum, in which a fallback comes before what needs it.
extern const std::array<CapabilityRow, capability_count> capability_table;

Capabilities detect_capabilities(const DeviceReport& report);

// Leaves out this capability and all that need it.
Capabilities without(Capabilities capabilities, Capability dropped);

// Leaves out those that are the most steps from standard OpenCL.
Capabilities without_most_advanced(Capabilities capabilities);

// Whether this CPU has VNNI on 256 bits, which is what remains of `vnni` without `avx512`.
bool has_avx_vnni();

}  // namespace clprim::detail
