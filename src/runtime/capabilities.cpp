#include "runtime/capabilities.hpp"

#include <algorithm>

#if defined(__x86_64__) && defined(__GNUC__)
#include <cpuid.h>
#define CLPRIM_X86 1
#define CPU_HAS(feature) (__builtin_cpu_supports(feature) != 0)
#else
#define CPU_HAS(feature) false
#endif

namespace clprim::detail {
namespace {

using C = Capability;

template <int least>
bool from_sm(const DeviceReport& device) {
  return device.nvidia_sm >= least;
}

bool is_hopper(const DeviceReport& device) { return device.nvidia_sm == 90; }
bool is_data_centre_chip(const DeviceReport& device) { return device.nvidia_sm == 80 || device.nvidia_sm == 90; }

bool sets_subgroup_size(const DeviceReport& device) {
  return device.subgroup_width != 0 && device.names("cl_intel_required_subgroup_size");
}

// Mesa names these two, and never cl_khr_subgroups.
bool has_khr_subgroups(const DeviceReport& device) {
  return device.subgroup_width != 0 && device.language > 120 && device.names("cl_khr_subgroup_shuffle") &&
         device.names("cl_khr_subgroup_ballot");
}
bool has_intel_subgroups(const DeviceReport& device) {
  return device.names("cl_intel_subgroups") && sets_subgroup_size(device);
}
bool has_amd_subgroups(const DeviceReport& device) {
  return device.subgroup_width != 0 && device.names("cl_amd_device_attribute_query") && device.name.find("gfx") == 0;
}

bool has_integer_dot(const DeviceReport& device) {
  return device.nvidia_sm == 0 && device.language == 300 && device.fast_mixed_dot;
}

// A CPU's driver may name it and have no instructions for it.
bool has_fp16(const DeviceReport& device) {
  return !device.is_cpu && device.nvidia_sm == 0 && device.names("cl_khr_fp16");
}

// The GeForce 16 series has the instructions, but no tensor cores behind them.
bool has_turing_mma(const DeviceReport& device) {
  return device.nvidia_sm >= 75 && device.name.find("GTX 16") == std::string::npos;
}

bool is_amd(const DeviceReport& device, std::initializer_list<const char*> families) {
  const auto is = [&](const char* family) { return device.name.rfind(family, 0) == 0; };
  return device.platform.find("AMD") != std::string::npos && std::any_of(families.begin(), families.end(), is);
}

bool has_amd_wmma(const DeviceReport& device) { return is_amd(device, {"gfx11", "gfx120"}); }
bool has_amd_mixed_dot(const DeviceReport& device) { return is_amd(device, {"gfx11", "gfx12"}); }
bool has_amd_dot(const DeviceReport& device) {
  return is_amd(device, {"gfx906", "gfx908", "gfx90a", "gfx94", "gfx95", "gfx1011", "gfx1012", "gfx103"});
}
bool has_arm_dot(const DeviceReport& device) { return device.names("cl_arm_integer_dot_product_accumulate_int8"); }
bool has_qcom_dot(const DeviceReport& device) { return device.names("cl_qcom_dot_product8"); }

bool has_intel_dpas(const DeviceReport& device) {
  return !device.is_cpu && device.names("cl_intel_subgroup_matrix_multiply_accumulate");
}
bool has_no_subgroup_of_8(const DeviceReport& device) { return device.least_intel_subgroup > 8; }

// Only PoCL takes inline assembly. Its name for the CPU is too coarse, so these ask the CPU itself.
bool has_avx2(const DeviceReport& device) {
  return device.is_cpu && device.platform == "Portable Computing Language" && CPU_HAS("avx2") && CPU_HAS("fma");
}
bool has_avx512(const DeviceReport& /*device*/) {
  return CPU_HAS("avx512f") && CPU_HAS("avx512bw") && CPU_HAS("avx512vl");
}
bool has_vnni(const DeviceReport& device) { return has_avx512(device) ? CPU_HAS("avx512vnni") : has_avx_vnni(); }
bool has_vpopcnt(const DeviceReport& /*device*/) { return CPU_HAS("avx512vpopcntdq"); }

std::size_t steps_from_standard(const CapabilityRow& row) {
  return row.fallback ? 1 + steps_from_standard(capability_table[static_cast<std::size_t>(*row.fallback)]) : 1;
}

Capabilities with_fallbacks_only(Capabilities capabilities) {
  for (const CapabilityRow& row : capability_table) {
    if (row.fallback && !capabilities[static_cast<std::size_t>(*row.fallback)]) capabilities.reset(row.index());
  }
  return capabilities;
}

}  // namespace

const std::array<CapabilityRow, capability_count> capability_table{{
    // Inline PTX, and warps of 32.
    {C::ptx, "PTX", from_sm<50>, {}},
    // Work-groups start in order and run to their end, so one may wait for an earlier one.
    {C::ordered_groups, "ORDERED_GROUPS", from_sm<50>, C::ptx},
    // A kernel with a required size runs 1,024 items, whatever limit it reports.
    {C::large_groups, "LARGE_GROUPS", from_sm<50>, C::ptx},
    {C::dp4a, "PTX_DP4A", from_sm<61>, C::ptx},
    // Loads, stores and atomics with a memory order and a scope.
    {C::scoped_memory, "PTX_SCOPES", from_sm<70>, C::dp4a},
    // mma.sync in Turing's shapes (m16n8k8 on halves, m8n8k16 on bytes), and ldmatrix.
    {C::turing_mma, "PTX_TURING_MMA", has_turing_mma, C::scoped_memory},
    // mma.sync in Ampere's shapes, with cp.async, mbarrier and redux.
    {C::mma, "PTX_MMA", from_sm<80>, C::turing_mma},
    // Tensor cores multiply tf32 much faster than plain floats.
    {C::fast_tf32, "FAST_TF32", is_data_centre_chip, C::mma},
    {C::bulk_copy, "PTX_BULK_COPY", from_sm<90>, C::mma},
    {C::bulk_copy_to_cta, "PTX_BULK_COPY_TO_CTA", from_sm<100>, C::bulk_copy},
    // A static local array may have 99 KiB, or 224, whatever size the device reports.
    {C::extended_local_memory, "EXTENDED_LOCAL_MEMORY", from_sm<80>, C::mma},
    {C::large_local_memory, "LARGE_LOCAL_MEMORY", is_hopper, C::extended_local_memory},
    {C::wgmma, "PTX_WGMMA", is_hopper, C::bulk_copy},

    // Three ways to shuffle and vote. See cl/subgroup/lanes.clh.
    {C::khr_subgroups, "KHR_SUBGROUPS", has_khr_subgroups, {}, true},
    {C::intel_subgroups, "INTEL_SUBGROUPS", has_intel_subgroups, {}, true},
    {C::amd_subgroups, "AMD_SUBGROUPS", has_amd_subgroups, {}},
    {C::subgroup_size_attribute, "SUBGROUP_SIZE_ATTRIBUTE", sets_subgroup_size, {}},
    {C::integer_dot, "INTEGER_DOT", has_integer_dot, {}, true},
    {C::fp16, "FP16", has_fp16, {}},

    // Vendors' own dot products of bytes. From RDNA 3 on, AMD's builtin takes an unsigned operand, and the old one is
    // gone.
    {C::amd_dot, "AMD_DOT", has_amd_dot, {}},
    {C::amd_mixed_dot, "AMD_MIXED_DOT", has_amd_mixed_dot, {}},
    {C::arm_dot, "ARM_DOT", has_arm_dot, {}},
    {C::qcom_dot, "QCOM_DOT", has_qcom_dot, {}},

    // The matrix units of RDNA 3 and 4, and of Intel's GPUs: on sub-groups of 8, or from Xe2 on of 16.
    {C::amd_wmma, "AMD_WMMA", has_amd_wmma, {}},
    {C::intel_dpas, "INTEL_DPAS", has_intel_dpas, {}},
    {C::intel_dpas_16, "INTEL_DPAS_16", has_no_subgroup_of_8, C::intel_dpas},

    // Inline x86 assembly. AVX2 includes FMA and F16C. VNNI is on 512 bits with AVX-512, else on 256.
    {C::avx2, "X86_AVX2", has_avx2, {}},
    {C::avx512, "X86_AVX512", has_avx512, C::avx2},
    {C::vnni, "X86_VNNI", has_vnni, C::avx2},
    {C::vpopcnt, "X86_VPOPCNT", has_vpopcnt, C::avx512},
}};

Capabilities detect_capabilities(const DeviceReport& report) {
  Capabilities found;
  for (const CapabilityRow& row : capability_table) found[row.index()] = row.detect(report);
  return with_fallbacks_only(found);
}

Capabilities without(Capabilities capabilities, Capability dropped) {
  return with_fallbacks_only(capabilities.reset(static_cast<std::size_t>(dropped)));
}

Capabilities without_most_advanced(Capabilities capabilities) {
  std::size_t most = 0;
  for (const CapabilityRow& row : capability_table) {
    if (capabilities[row.index()]) most = std::max(most, steps_from_standard(row));
  }
  for (const CapabilityRow& row : capability_table) {
    if (steps_from_standard(row) == most) capabilities.reset(row.index());
  }
  return capabilities;
}

// Older compilers' __builtin_cpu_supports does not know this one.
bool has_avx_vnni() {
#ifdef CLPRIM_X86
  constexpr unsigned leaf = 7, subleaf = 1, avx_vnni_bit = 1U << 4;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx) != 0 && (eax & avx_vnni_bit) != 0;
#else
  return false;
#endif
}

}  // namespace clprim::detail
