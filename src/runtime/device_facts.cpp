#include "runtime/device_facts.hpp"

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/driver.hpp"

#if defined(__x86_64__) && defined(__GNUC__)
#define CLPRIM_X86 1
#include <cpuid.h>
#endif

namespace clprim::detail {
namespace {

constexpr cl_device_info nv_compute_capability_major = 0x4000;
constexpr cl_device_info nv_compute_capability_minor = 0x4001;

// Larger groups seldom pay, and many drivers refuse them for a kernel with many registers.
constexpr std::size_t portable_group_limit = 256;
constexpr std::size_t least_gpu_local_memory = 32 * kib;

// NVIDIA's driver reports less than it runs: a kernel with a required size may have 1,024 items, and on Hopper a
// static local array may fill the multiprocessor.
constexpr std::size_t nvidia_group_limit = 1024;
constexpr std::size_t hopper_local_memory = 224 * kib;
constexpr int hopper = 90;
constexpr int least_nvidia_sm = 50;

constexpr std::size_t llvmpipe_loop_turns = 65000;

bool contains(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

template <class Value>
Value device_info(cl_device_id device, cl_device_info name) {
  return info<Value>(clGetDeviceInfo, device, name);
}

std::string device_text(cl_device_id device, cl_device_info name) { return text_info(clGetDeviceInfo, device, name); }

std::size_t device_bytes(cl_device_id device, cl_device_info name) {
  return static_cast<std::size_t>(std::min<cl_ulong>(device_info<cl_ulong>(device, name), SIZE_MAX));
}

std::array<std::size_t, 3> group_extent(cl_device_id device) {
  std::vector<std::size_t> sizes(std::max(3U, device_info<cl_uint>(device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)), 1);
  check(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizes.size() * sizeof sizes[0], sizes.data(), nullptr),
        "an OpenCL query");
  return {sizes[0], sizes[1], sizes[2]};
}

DeviceFacts standard_facts(cl_device_id device) {
  if (device_info<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) {
    throw Error(CL_INVALID_DEVICE, "the device is big-endian, and the kernels' packed formats are little-endian");
  }
  DeviceFacts facts;
  facts.compute_units = std::max(1U, device_info<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS));
  facts.max_group_extent = group_extent(device);
  facts.max_group_size = floor_pow2(std::min({device_info<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                              facts.max_group_extent[0], portable_group_limit}));
  facts.local_memory_bytes = facts.promised_local_memory_bytes = device_bytes(device, CL_DEVICE_LOCAL_MEM_SIZE);
  facts.max_buffer_bytes = device_bytes(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);

  // Oclgrind claims every type, and so gets the GPU kernels, which are the ones that can race.
  const auto type = device_info<cl_device_type>(device, CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_CPU) != 0 && (type & CL_DEVICE_TYPE_GPU) == 0) facts.shape = Shape::cpu;
  // On llvmpipe, rusticl limits every kernel to 32 items and counts its local memory up to twice, yet runs it.
  if (contains(device_text(device, CL_DEVICE_NAME), "llvmpipe")) {
    facts.misreports_kernels = true;
    facts.shape = Shape::gpu;
    facts.max_loop_turns = llvmpipe_loop_turns;
  }
  return facts;
}

void add_nvidia(DeviceFacts& facts, cl_device_id device) {
  const auto sm = static_cast<int>(10 * device_info<cl_uint>(device, nv_compute_capability_major) +
                                   device_info<cl_uint>(device, nv_compute_capability_minor));
  if (sm < least_nvidia_sm) return;
  facts.nvidia_sm = sm;
  facts.max_group_size = nvidia_group_limit;
  facts.wgmma = sm == hopper;
  if (sm == hopper) facts.local_memory_bytes = hopper_local_memory;
}

// VNNI without AVX-512, which older compilers' __builtin_cpu_supports does not know.
bool has_avx_vnni() {
#ifdef CLPRIM_X86
  constexpr unsigned leaf = 7, subleaf = 1, avx_vnni_bit = 1U << 4;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx) != 0 && (eax & avx_vnni_bit) != 0;
#else
  return false;
#endif
}

// PoCL's name for the CPU is too coarse, so ask the CPU itself.
void add_x86([[maybe_unused]] DeviceFacts& facts) {
#ifdef CLPRIM_X86
  facts.x86_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  facts.x86_avx512 = facts.x86_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                     __builtin_cpu_supports("avx512vl");
  facts.x86_vnni = facts.x86_avx512 ? __builtin_cpu_supports("avx512vnni") != 0 : facts.x86_avx2 && has_avx_vnni();
#endif
}

void add_extensions(DeviceFacts& facts, cl_device_id device) {
  const std::string extensions = device_text(device, CL_DEVICE_EXTENSIONS) + " ";
  const std::string platform = text_info(clGetPlatformInfo, device_info<cl_platform_id>(device, CL_DEVICE_PLATFORM),
                                         cl_platform_info{CL_PLATFORM_NAME});
  if (contains(platform, "NVIDIA") && contains(extensions, "cl_nv_device_attribute_query ")) {
    add_nvidia(facts, device);
    return;
  }
  if (contains(platform, "Portable Computing Language") && facts.shape == Shape::cpu) add_x86(facts);

  const std::string version = device_text(device, CL_DEVICE_VERSION);
  const int language = contains(version, "OpenCL 3.") ? 300 : contains(version, "OpenCL 2.") ? 200 : 120;
  facts.sub_groups =
      contains(extensions, "cl_intel_subgroups ") || (language > 120 && contains(extensions, "cl_khr_subgroups "));
  facts.integer_dot = language == 300 && contains(extensions, "cl_khr_integer_dot_product ");
  if (facts.sub_groups || facts.integer_dot) facts.language = language;
}

void keep_to_standard(DeviceFacts& facts) {
  facts.nvidia_sm = 0;
  facts.wgmma = facts.sub_groups = facts.integer_dot = facts.x86_avx2 = facts.x86_avx512 = facts.x86_vnni = false;
  facts.language = 120;
  facts.max_group_size = std::min(facts.max_group_size, portable_group_limit);
  facts.local_memory_bytes = facts.promised_local_memory_bytes;
}

void apply_choice(DeviceFacts& facts, std::string_view word) {
  if (word == "portable") {
    keep_to_standard(facts);
  } else if (word == "gpu") {
    facts.shape = Shape::gpu;
  } else if (word == "cpu") {
    facts.shape = Shape::cpu;
  } else if (word == "index64") {
    facts.force_index64 = true;
  } else if (word == "no_avx512") {
    facts.x86_avx512 = false;
    facts.x86_vnni = facts.x86_vnni && has_avx_vnni();
  } else if (word == "no_vnni") {
    facts.x86_vnni = false;
  } else if (word != "best" && !word.empty()) {
    throw Error(CL_INVALID_VALUE,
                "CLPRIM_KERNELS has the word \"" + std::string(word) +
                    "\"; it takes best, portable, gpu, cpu, index64, no_avx512 and no_vnni, separated by commas");
  }
}

// False if that leaves the CPU shape, which is made of long loops, on a driver that cuts them short.
bool settle_shape(DeviceFacts& facts) {
  if (facts.max_group_size < min_gpu_group || facts.local_memory_bytes < least_gpu_local_memory) {
    facts.shape = Shape::cpu;
  }
  return facts.shape == Shape::gpu || facts.max_loop_turns == 0;
}

}  // namespace

DeviceFacts read_device_facts(cl_device_id device, std::string_view choices) {
  DeviceFacts facts = standard_facts(device);
  add_extensions(facts, device);
  while (!choices.empty()) {
    const std::size_t end = std::min(choices.find(','), choices.size());
    apply_choice(facts, choices.substr(0, end));
    choices.remove_prefix(std::min(end + 1, choices.size()));
  }
  if (!settle_shape(facts)) {
    throw Error(CL_INVALID_OPERATION, "this driver ends long loops early, so it cannot run the CPU kernels");
  }
  return facts;
}

bool drop_feature(DeviceFacts& facts) {
  if (facts.wgmma) {
    facts.wgmma = false;
  } else if (facts.x86_avx512 || facts.x86_vnni) {
    facts.x86_avx512 = facts.x86_vnni = false;
  } else if (facts.nvidia_sm != 0 || facts.sub_groups || facts.integer_dot || facts.x86_avx2) {
    keep_to_standard(facts);
  } else {
    return false;
  }
  return true;
}

bool shrink_groups(DeviceFacts& facts, std::size_t size) {
  const std::size_t refused = std::min(size, facts.max_group_size);
  if (refused <= 1) return false;
  facts.max_group_size = floor_pow2(refused - 1);
  return settle_shape(facts);
}

}  // namespace clprim::detail
